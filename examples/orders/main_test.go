package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/metagate/metagate/api/client"
	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/internal/sim"
	"github.com/metagate/metagate/server"
	"github.com/metagate/metagate/store"
)

func TestPositionsOpenAndCloseInTurn(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	st, err := store.Open(t.Context(), t.TempDir(), store.Options{})
	check(err)
	defer st.Close()
	conn, err := server.Connect(st, server.Options{})
	check(err)
	c := client.New(conn)
	defer c.Close()

	m := sim.Regimes(3500, 1)
	spec := &pb.Spec{Threshold: &pb.ThresholdSpec{Value: proto.Float64(0.01)}}
	_, err = c.Train(t.Context(), &pb.TrainRequest{Model: "m", Spec: spec, Data: &pb.Dataset{Bars: []*pb.Bars{client.Slice(m, 0, 3000)}}}, nil)
	check(err)

	var feed, broker strings.Builder
	fmt.Fprintln(&feed, "time,symbol,open,high,low,close,volume")
	for i := 3000; i < 3500; i++ {
		fmt.Fprintf(&feed, "%s,,%v,%v,%v,%v,%v\n", time.Unix(0, m.Time[i]).Format(time.RFC3339), m.Open[i], m.High[i], m.Low[i], m.Close[i], m.Volume[i])
	}
	check(trade(t.Context(), c, "m", "latest", strings.NewReader(feed.String()), &broker))
	orders := strings.Split(strings.TrimSpace(broker.String()), "\n")
	if len(orders) < 10 {
		t.Fatalf("only these orders: %q", orders)
	}
	for i, order := range orders {
		if want := []string{" open ", " close "}[i%2]; !strings.Contains(order, want) {
			t.Errorf("order %d is %q, want%s", i, order, want)
		}
	}
}
