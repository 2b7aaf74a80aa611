package server

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/server/internal/fixture"
)

func asJSON(m proto.Message) string { return string(must(toJSON.Marshal(m))) }

func TestJSONGivesWhatGRPCDoes(t *testing.T) {
	r := start(t, fixture.NewStore(t, "m"), Options{})
	got := &pb.FilterResponse{}
	_, text := r.web("POST", pb.ModelService_Filter_FullMethodName, asJSON(fixture.Order("m", 1000)))
	if fixture.Check(protojson.Unmarshal([]byte(text), got)); !proto.Equal(got, must(r.ask("m"))) ||
		!strings.Contains(text, `"meta_probability"`) {
		t.Error(text)
	}
	code, text := r.web("POST", pb.ModelService_Train_FullMethodName, asJSON(trainRequest("m", ""))+"\n{}")
	if lines := slices.Collect(strings.Lines(text)); code != 200 || !strings.Contains(lines[len(lines)-1], `"result"`) {
		t.Error(code, text)
	}
	r.wantVersion("m", 3)
}

func TestJSONErrors(t *testing.T) {
	r := start(t, fixture.NewStore(t, "m"), Options{})
	for _, c := range []struct {
		path, body string
		code       int
		words      string
	}{
		{pb.RegistryService_ListModels_FullMethodName, "", 200, `"models"`},
		{pb.ModelService_Filter_FullMethodName, `{"model":"x"}`, 404, "not found"},
		{pb.ModelService_Filter_FullMethodName, `{"ticker":"m"}`, 400, "ticker"},
		{pb.ModelService_Filter_FullMethodName, `{"model":`, 400, "EOF"},
		{pb.ModelService_Filter_FullMethodName, `{}{}`, 400, "one message"},
		{pb.ModelService_Train_FullMethodName, `{"model":"m"}`, 200, `{"error":`},
	} {
		if code, text := r.web("POST", c.path, c.body); code != c.code || !strings.Contains(text, c.words) {
			t.Errorf("%s: %d %s", c.body, code, text)
		}
	}
}

func TestAJSONStreamAnswersEachOrderAsItComesAndEndsWithTheServer(t *testing.T) {
	r := start(t, fixture.NewStore(t, "m"), Options{})
	body, orders := io.Pipe()
	defer orders.Close()
	go func() { _, _ = io.WriteString(orders, asJSON(streamed(fixture.Order("m", 1000)))) }()
	response := must(http.Post("http://"+r.HTTPAddr()+pb.ModelService_FilterStream_FullMethodName, "application/json", body))
	defer response.Body.Close()
	replies := bufio.NewReader(response.Body)
	if line := must(replies.ReadString('\n')); !strings.Contains(line, "ABOVE_THRESHOLD") {
		t.Error(line)
	}
	fixture.Check(r.stop())
	if line := must(replies.ReadString('\n')); !strings.Contains(line, "stopping") {
		t.Error(line)
	}
}

func TestAWebPageCannotCallALoopbackServer(t *testing.T) {
	r := start(t, fixture.NewStore(t, "m"), Options{})
	for _, headers := range [][]string{
		{"Content-Type", "text/plain"},
		{"Origin", "https://example.com"},
		{"Sec-Fetch-Site", "cross-site"},
		{"Host", "example.com", "Origin", "http://example.com"},
	} {
		if code, text := r.web("POST", pb.RegistryService_Halt_FullMethodName, `{"model":"m"}`, headers...); code/100 != 4 {
			t.Error(headers, code, text)
		}
	}
	if code, _ := r.web("GET", "/metrics", "", "Host", "example.com"); code != 403 {
		t.Error(code)
	}
	r.wantReason("m", approved)
}

func TestOpenAPIDescribesEveryMethod(t *testing.T) {
	var document struct{ Paths map[string]any }
	fixture.Check(json.Unmarshal(must(os.ReadFile("../api/openapi.json")), &document))
	for name := range start(t, fixture.NewStore(t), Options{}).service.methods {
		if described := document.Paths[name] != nil; described != strings.HasPrefix(name, "/metagate.") {
			t.Errorf("%s: described is %v", name, described)
		}
	}
}
