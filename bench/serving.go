//go:build linux

package main

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"net"
	"os"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/internal/sim"
)

// A call asks a server about its i-th request.
type call func(i int)

// served is a real server, with its decision log on and a model "m" of the default
// spec, and orders for it.
type served struct {
	conn   *grpc.ClientConn
	pid    int
	store  string
	orders []*pb.FilterRequest
	peers  map[string]call
}

func dial(address string) *grpc.ClientConn {
	return must(grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy(),
		grpc.WithDefaultCallOptions(grpc.WaitForReady(true)), grpc.WithStaticStreamWindowSize(1<<20), grpc.WithStaticConnWindowSize(1<<24)))
}

func freeAddress() string {
	port := must(net.Listen("tcp", "127.0.0.1:0"))
	defer port.Close()
	return port.Addr().String()
}

// serve starts a server on a store.
func (l *lab) serve(store string, flags ...string) *served {
	address, log := freeAddress(), must(os.MkdirTemp(l.scratch, "decisions"))
	cmd := l.command(l.metagate(), append([]string{"serve", "--store", store, "--listen", address, "--http", freeAddress(), "--decision-log", log}, flags...)...)
	l.start(cmd)
	s := &served{conn: dial(address), pid: cmd.Process.Pid, store: store}
	version := must(pb.NewRegistryServiceClient(s.conn).GetVersion(ctx, &pb.GetVersionRequest{Model: "m"})).GetVersion()
	b, lookback := sim.Regimes(5000, 2), int(version.GetProfile().GetContract().GetLookback())
	for end := lookback; end < len(b.Time); end++ {
		window := sim.Slice(b, end-lookback, end)
		window.Open = nil
		s.orders = append(s.orders, &pb.FilterRequest{Model: "m", Bars: window, Time: timestamppb.New(time.Unix(0, b.Time[end]))})
	}
	return s
}

func (l *lab) server() *served {
	if l.served == nil {
		// The client shares the cores with the servers, so it collects little.
		debug.SetGCPercent(800)
		store := must(os.MkdirTemp(l.scratch, "store"))
		for _, seed := range []string{"seed=1", "seed=2"} {
			output(l.command(l.metagate(), "train", l.barsFile(1, 40_000), "--model", "m", "--store", store, "--set", "promote=always", "--set", seed))
		}
		l.served = l.serve(store)
	}
	return l.served
}

func (s *served) caller(conn *grpc.ClientConn) call {
	client := pb.NewModelServiceClient(conn)
	return func(i int) { must(client.Filter(ctx, s.orders[i%len(s.orders)])) }
}

// peerServers starts the Python servers. They are sent features that are already
// computed, and already encoded.
func (l *lab) peerServers() map[string]call {
	s := l.server()
	if s.peers != nil {
		return s.peers
	}
	in := l.inputs("serve")
	features, numeric, codes := array[float32](in, "serve_features"), array[float32](in, "serve_numeric"), array[int64](in, "serve_codes")
	requests := make([]emptypb.Empty, len(codes)/2)
	for i := range requests {
		var row []byte
		for field, packed := range [][]byte{
			must(binary.Append(nil, binary.LittleEndian, features[32*i:][:32])),
			must(binary.Append(nil, binary.LittleEndian, numeric[16*i:][:16])),
			{byte(codes[2*i]), byte(codes[2*i+1])},
		} {
			row = protowire.AppendBytes(protowire.AppendTag(row, protowire.Number(field+1), protowire.BytesType), packed)
		}
		requests[i].ProtoReflect().SetUnknown(row)
	}
	s.peers = map[string]call{}
	for _, peer := range []string{"grpcio-threads", "grpcio-aio", "grpcio-aio-batching"} {
		conn := dial(l.listen(l.script("serve", "--peers", peer, "--cache", l.peerForest(), "--listen", "7200")))
		s.peers[peer] = func(i int) {
			check(conn.Invoke(ctx, "/peers.Scorer/Score", &requests[i%len(requests)], &emptypb.Empty{}))
		}
	}
	return s.peers
}

// best returns the peer with the lowest cost.
func best(costs map[string]float64) timing {
	lowest := timing{Seconds: math.Inf(1)}
	for peer, seconds := range costs {
		if seconds < lowest.Seconds {
			lowest = timing{Peer: peer, Seconds: seconds}
		}
	}
	return lowest
}

const emptyServerVariable = "METAGATE_BENCH_EMPTY_SERVER"

type emptyService struct {
	pb.UnimplementedModelServiceServer
}

func (emptyService) Filter(context.Context, *pb.FilterRequest) (*pb.FilterResponse, error) {
	return &pb.FilterResponse{}, nil
}

// serveNothing is the floor: a gRPC server whose Filter decodes an order and answers at once.
func serveNothing() {
	debug.SetGCPercent(800)
	port, server := must(net.Listen("tcp", "127.0.0.1:0")), grpc.NewServer(grpc.NumStreamWorkers(2), grpc.StaticStreamWindowSize(1<<20), grpc.StaticConnWindowSize(1<<24))
	pb.RegisterModelServiceServer(server, emptyService{})
	fmt.Println(port.Addr())
	check(server.Serve(port))
}

func seconds(ask call, i int) float64 {
	start := time.Now()
	ask(i)
	return time.Since(start).Seconds()
}

// latency returns the median and the 99th percentile of calls made one at a time.
func latency(ask call) (p50, p99 float64) {
	const warm, calls = 1000, 5000
	times := make([]float64, warm+calls)
	for i := range times {
		times[i] = seconds(ask, i)
	}
	return quantile(times[warm:], 0.5), quantile(times[warm:], 0.99)
}

func filterLatency(l *lab) func() []result {
	s, peers := l.server(), l.peerServers()
	self := l.command(must(os.Executable()))
	self.Env = append(self.Env, emptyServerVariable+"=1")
	empty := s.caller(dial(l.listen(self)))
	return func() []result {
		p50, p99 := latency(s.caller(s.conn))
		floor, _ := latency(empty)
		p50s, p99s := map[string]float64{}, map[string]float64{}
		for name, peer := range peers {
			p50s[name], p99s[name] = latency(peer)
		}
		return []result{
			best(p50s).against("p50", p50, 2.5), best(p99s).against("p99", p99, 2),
			timing{Peer: "an empty handler", Seconds: floor}.against("p50", p50, 1/1.3),
		}
	}
}

const inFlight = 32

// perCall returns the seconds per call with many in flight.
func perCall(ask call, calls int) float64 {
	return timed(1, func() {
		var next atomic.Int64
		var callers sync.WaitGroup
		for range inFlight {
			callers.Go(func() {
				for i := int(next.Add(1)); i <= calls; i = int(next.Add(1)) {
					ask(i)
				}
			})
		}
		callers.Wait()
	}) / float64(calls)
}

// perStreamedOrder is perCall on one stream, where each order brings one new bar.
func (s *served) perStreamedOrder() float64 {
	const symbols = 8
	lookback := len(s.orders[0].GetBars().GetTime())
	var orders []*pb.FilterStreamRequest
	for i, whole := range s.orders {
		for symbol := range symbols {
			order := &pb.FilterRequest{Model: "m", Symbol: fmt.Sprint(symbol), Bars: whole.GetBars(), Time: whole.GetTime()}
			if b := whole.GetBars(); i > 0 {
				last := lookback - 1
				order.Bars = &pb.Bars{Time: b.Time[last:], High: b.High[last:], Low: b.Low[last:], Close: b.Close[last:], Volume: b.Volume[last:]}
			}
			orders = append(orders, &pb.FilterStreamRequest{Item: &pb.FilterStreamRequest_Order{Order: order}})
		}
	}
	return timed(1, func() {
		stream, room := must(pb.NewModelServiceClient(s.conn).FilterStream(ctx)), make(chan struct{}, inFlight)
		go func() {
			for _, order := range orders {
				room <- struct{}{}
				check(stream.Send(order))
			}
			check(stream.CloseSend())
		}()
		for range orders {
			if reply := must(stream.Recv()); reply.GetError() != nil {
				panic(reply)
			}
			<-room
		}
	}) / float64(len(orders))
}

func filterLoad(l *lab) func() []result {
	s, peers := l.server(), l.peerServers()
	return func() []result {
		costs := map[string]float64{}
		for name, peer := range peers {
			costs[name] = perCall(peer, 5000)
		}
		unary, streamed := perCall(s.caller(s.conn), 20_000), s.perStreamedOrder()
		return []result{
			best(costs).against("unary, per call", unary, 3).with("%.0f calls/s", 1/unary),
			best(costs).against("stream, per order", streamed, 8).with("%.0f orders/s", 1/streamed),
		}
	}
}
