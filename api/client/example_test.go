package client_test

import (
	"context"
	"fmt"
	"log"

	"github.com/metagate/metagate/api/client"
	pb "github.com/metagate/metagate/api/metagate/v1"
)

// With no server to ask, nothing that adds risk goes out, and no position is trapped.
func Example() {
	c, err := client.Dial("127.0.0.1:0", client.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()

	for _, intent := range []pb.Intent{pb.Intent_INTENT_OPEN, pb.Intent_INTENT_REDUCE} {
		decision, err := c.Filter(context.Background(), &pb.FilterRequest{Model: "eurusd", Side: -1, Intent: intent})
		fmt.Println(decision.GetApproved(), decision.GetReason(), err != nil)
	}
	// Output:
	// false REASON_CALL_FAILED true
	// true REASON_REDUCES_POSITION false
}
