package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/metagate/metagate/api/client"
	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/internal/sim"
	"github.com/metagate/metagate/server"
	"github.com/metagate/metagate/store"
)

const (
	demoModel             = "demo"
	demoHistory, demoLive = 30_000, 3_000 // bars to train on, and bars that come after
)

func (a *app) demo() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Train on a simulated market, serve it, and filter some orders",
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := untilSignal(cmd.Context())
			defer stop()
			folder, err := os.MkdirTemp("", "metagate-demo-")
			if err != nil {
				return err
			}
			defer os.RemoveAll(folder)
			st, err := store.Open(ctx, folder, store.Options{})
			if err != nil {
				return err
			}
			defer st.Close()
			s, err := server.Listen(st, server.Options{Listen: "127.0.0.1:0", HTTP: "127.0.0.1:0"})
			if err != nil {
				return err
			}
			var serving errgroup.Group
			life, shutDown := context.WithCancel(context.WithoutCancel(ctx))
			serving.Go(func() error { return s.Serve(life) })
			err = a.tour(ctx, s.Addr())
			shutDown()
			return errors.Join(err, serving.Wait())
		},
	}
}

// tour trains on the server at address, and then sends it orders.
func (a *app) tour(ctx context.Context, address string) error {
	c, err := client.Dial(address, client.Options{Timeout: 10 * time.Second})
	if err != nil {
		return err
	}
	defer c.Close()
	err = writeLines(a.stdout,
		"This market is SIMULATED: it trends in calm spells, and is random in wild ones.",
		fmt.Sprintf("Training on %d hourly bars of it, through a real server at %s.", demoHistory, address), "")
	if err != nil {
		return err
	}
	market, spec := sim.Regimes(demoHistory+demoLive, 1), &pb.Spec{CostBps: proto.Float64(5)}
	data := &pb.Dataset{Bars: []*pb.Bars{client.Slice(market, 0, demoHistory)}}
	trained, err := a.runJob(ctx, c, &pb.TrainRequest{Model: demoModel, Spec: spec, Data: data})
	if err != nil {
		return err
	}
	if err := a.print(trainResult(trained, spec)); err != nil {
		return err
	}
	orders := &demoOrders{client: c, market: market, lookback: int(trained.GetContract().GetLookback())}
	lines, err := orders.run(ctx)
	if err != nil {
		return err
	}
	return writeLines(a.stdout, append(lines, "",
		"Most real markets show no edge, and Metagate will say so. The demo keeps nothing.",
		"Next, try your own prices:",
		"",
		"  metagate train prices.csv --model mine",
		"  metagate report --model mine --out report.html",
		"  metagate serve")...)
}

// demoOrders are orders on the bars that came after the training data.
type demoOrders struct {
	client   *client.Client
	market   *pb.Bars
	lookback int
}

// at returns an order at the close of the bar before end.
func (o *demoOrders) at(end int) *pb.FilterRequest {
	return &pb.FilterRequest{
		Model: demoModel, Version: store.Latest, Bars: proto.CloneOf(client.Slice(o.market, end-o.lookback, end)),
		Time: timestamppb.New(time.Unix(0, o.market.Time[end-1]).Add(time.Hour)),
	}
}

// run sends an order a day, and then spoils an approved one in several ways.
func (o *demoOrders) run(ctx context.Context) ([]string, error) {
	const header, examples = "time,order,chance to pay,threshold,decision", 3
	ordinary, spoilt := newSheet(header), newSheet(header)
	show := func(s *sheet, order *pb.FilterRequest, remark string, d *pb.FilterResponse) {
		scored := d.GetMetaProbability() > 0
		s.add(stamp(order.GetTime()), sideName(cmp.Or(order.GetSide(), d.GetPrimarySignal()))+remark,
			only(scored, percent(d.GetMetaProbability())), only(scored, percent(d.GetThreshold())), outcome(d))
	}
	approved, good, side := map[bool]int{}, demoHistory, int32(1)
	for end := demoHistory + 24; end <= len(o.market.Time); end += 24 {
		order := o.at(end)
		d, err := o.client.Filter(ctx, order)
		if err != nil {
			return nil, err
		}
		if approved[d.GetApproved()]++; approved[d.GetApproved()] <= examples {
			show(ordinary, order, "", d)
			if d.GetApproved() {
				good, side = end, d.GetSignal()
			}
		}
	}
	for _, fault := range []struct {
		remark string
		spoil  func(*pb.FilterRequest)
	}{
		{", against the primary", func(r *pb.FilterRequest) { r.Side = -side }},
		{", after a bad tick", func(r *pb.FilterRequest) { r.Bars.Close[o.lookback-2] *= 10 }},
		{", with the feed down", func(r *pb.FilterRequest) { r.Time.Seconds += 6 * 3600 }},
		{", to close a position", func(r *pb.FilterRequest) { r.Side, r.Intent = -side, pb.Intent_INTENT_REDUCE }},
	} {
		order := o.at(good)
		fault.spoil(order)
		d, err := o.client.Filter(ctx, order)
		if err != nil {
			return nil, err
		}
		show(spoilt, order, fault.remark, d)
	}
	tally := fmt.Sprintf("Then an order a day, over gRPC: %d approved and %d refused. The first of each:", approved[true], approved[false])
	return slices.Concat([]string{"", tally, ""}, ordinary.lines(), []string{"", "And an approved order, changed:", ""}, spoilt.lines()), nil
}
