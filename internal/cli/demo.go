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
	err = writeLines(a.stdout, wrap("", fmt.Sprintf("This market is SIMULATED: it trends in calm spells, and is random in wild ones. "+
		"Most real markets show no edge. Training on %d hourly bars, through a server at %s.", demoHistory, address))...)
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
	orders, err := demoOrders(ctx, c, market, int(trained.GetContract().GetLookback()))
	if err != nil {
		return err
	}
	return writeLines(a.stdout, slices.Concat([]string{"", "Orders on later bars, each a gRPC call:", ""}, orders.lines(), []string{
		"",
		"The server has stopped, and nothing was left on disk. Next, try your own prices:",
		"",
		"  metagate train prices.csv --model mine",
		"  metagate report --model mine --out report.html",
		"  metagate serve",
	})...)
}

// demoOrders sends some ordinary orders, and then some that should never go out.
func demoOrders(ctx context.Context, c *client.Client, market *pb.Bars, lookback int) (*sheet, error) {
	s := newSheet("time,order,chance to pay,threshold,decision")
	orderAt := func(end int) *pb.FilterRequest {
		closed := time.Unix(0, market.Time[end-1]).Add(time.Hour)
		return &pb.FilterRequest{Model: demoModel, Version: store.Latest, Bars: client.Slice(market, end-lookback, end), Time: timestamppb.New(closed)}
	}
	var failure error
	send := func(order *pb.FilterRequest, remark string) *pb.FilterResponse {
		d, err := c.Filter(ctx, order)
		failure = cmp.Or(failure, err)
		scored := d.GetMetaProbability() > 0
		s.add(instant(order.GetTime().AsTime().UnixNano()), sideName(cmp.Or(order.GetSide(), d.GetPrimarySignal()))+remark,
			only(scored, percent(d.GetMetaProbability())), only(scored, percent(d.GetThreshold())), outcome(d))
		return d
	}
	const ordinary = 8
	for i := 1; i < ordinary; i++ {
		send(orderAt(demoHistory+i*demoLive/ordinary), "")
	}
	end := demoHistory + demoLive
	against, stale, badTick, reducing := orderAt(end), orderAt(end), proto.CloneOf(orderAt(end)), orderAt(end)
	against.Side = -send(orderAt(end), "").GetPrimarySignal()
	send(against, ", against the trend")
	badTick.Bars.Close[lookback-1] *= 10
	send(badTick, ", after a bad tick")
	stale.Time = timestamppb.New(stale.Time.AsTime().Add(6 * time.Hour))
	send(stale, ", with the feed down")
	reducing.Time, reducing.Side, reducing.Intent = stale.Time, against.Side, pb.Intent_INTENT_REDUCE
	send(reducing, ", to close a position")
	return s, failure
}
