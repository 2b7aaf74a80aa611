// Orders is an order loop with Metagate in its path. It reads bars as they close,
// holds one position at a time, and prints the orders that it would send.
//
//	metagate train prices.csv --model mine
//	metagate serve &
//	metagate bars prices.csv --output csv | go run ./examples/orders -model mine -version latest
package main

import (
	"context"
	"encoding/csv"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"strconv"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/metagate/metagate/api/client"
	pb "github.com/metagate/metagate/api/metagate/v1"
)

func main() {
	address := flag.String("server", "127.0.0.1:50051", "the server, or several with commas between")
	model := flag.String("model", "", "the model's name")
	version := flag.String("version", "production", "a version's number or alias")
	flag.Parse()
	c, err := client.Dial(*address, client.Options{Token: os.Getenv("METAGATE_TOKEN")})
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()
	if err := trade(context.Background(), c, *model, *version, os.Stdin, os.Stdout); err != nil {
		log.Fatal(err)
	}
}

// A position is an approved order that has not met one of its exits.
type position struct {
	decision *pb.FilterResponse
	price    float64
	bars     int32
}

func (p *position) ends(price float64) bool {
	d, side := p.decision, float64(p.decision.GetSignal())
	return side*(price-d.GetProfitPrice()) >= 0 || side*(price-d.GetStopPrice()) <= 0 || p.bars >= d.GetMaxHolding()
}

// trade runs the loop on one symbol's feed, which is CSV as "metagate bars" writes it.
func trade(ctx context.Context, c *client.Client, model, version string, feed io.Reader, broker io.Writer) error {
	// The contract says how many bars a decision needs, and how long each is.
	v, err := c.Registry.GetVersion(ctx, &pb.GetVersionRequest{Model: model, Version: version})
	if err != nil {
		return err
	}
	contract := v.GetVersion().GetProfile().GetContract()
	stream := c.Stream(int(contract.GetLookback()))
	defer stream.Close()

	rows := csv.NewReader(feed)
	if _, err := rows.Read(); err != nil {
		return err
	}
	var open *position
	for seen := int32(1); ; seen++ {
		bar, err := nextBar(rows)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := stream.Add(bar); err != nil {
			return err
		}
		// A live loop leaves the order's time out, which means now.
		price, now := bar.Close[0], time.Unix(0, bar.Time[0]).Add(contract.GetInterval().AsDuration()).UTC()
		id := now.Format(time.RFC3339)
		switch {
		case open != nil:
			if open.bars++; open.ends(price) {
				fmt.Fprintf(broker, "%s close at %g\n", id, price)
				report(ctx, c, open, price)
				open = nil
			}
		case seen >= contract.GetLookback():
			order := &pb.FilterRequest{Model: model, Version: version, Symbol: bar.Symbol, OrderId: id, Time: timestamppb.New(now)}
			decision, err := stream.Filter(ctx, order)
			if err != nil {
				log.Printf("order %s was not judged, so it does not go out: %v", id, err)
			}
			if decision.GetApproved() {
				fmt.Fprintf(broker, "%s open %+.2f at %g\n", id, float64(decision.GetSignal())*decision.GetSize(), price)
				open = &position{decision: decision, price: price}
			}
		}
	}
}

// report feeds the server's live precision. A real desk would take off its costs.
func report(ctx context.Context, c *client.Client, p *position, exit float64) {
	ctx, cancel := context.WithTimeout(ctx, client.DefaultTimeout)
	defer cancel()
	d := p.decision
	_, err := c.Models.ReportOutcome(ctx, &pb.ReportOutcomeRequest{
		Model: d.GetModel(), Version: d.GetVersion(), OrderId: d.GetOrderId(), MetaProbability: d.GetMetaProbability(),
		NetReturn: float64(d.GetSignal()) * (exit/p.price - 1),
	})
	if err != nil {
		log.Printf("the outcome of order %s was not counted: %v", d.GetOrderId(), err)
	}
}

func nextBar(rows *csv.Reader) (*pb.Bars, error) {
	row, err := rows.Read()
	if err != nil {
		return nil, err
	}
	start, err := time.Parse(time.RFC3339, row[0])
	if err != nil || len(row) < 7 {
		return nil, fmt.Errorf("%q is not time,symbol,open,high,low,close,volume", row)
	}
	bar := &pb.Bars{Symbol: row[1], Time: []int64{start.UnixNano()}}
	for i, column := range []*[]float64{&bar.Open, &bar.High, &bar.Low, &bar.Close, &bar.Volume} {
		value, err := strconv.ParseFloat(row[2+i], 64)
		if err != nil {
			value = math.NaN() // missing
		}
		*column = []float64{value}
	}
	return bar, nil
}
