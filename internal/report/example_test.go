package report_test

import (
	"fmt"
	"log"
	"regexp"
	"strings"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/internal/report"
)

func ExampleWrite() {
	var page strings.Builder
	err := report.Write(&page, &pb.GetVersionResponse{
		Version: &pb.Version{Model: "eurusd", Version: 3},
		Report:  &pb.Report{Summary: "Too little data.", Details: &pb.Report_Gate{}},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(regexp.MustCompile("<h1>.*</h1>").FindString(page.String()))
	// Output: <h1>eurusd, version 3</h1>
}
