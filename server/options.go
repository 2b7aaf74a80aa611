package server

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/metagate/metagate/server/access"
	"github.com/metagate/metagate/server/decisions"
	"github.com/metagate/metagate/server/train"
	"github.com/metagate/metagate/store"
)

// The default addresses.
const (
	DefaultListen = "127.0.0.1:50051"
	DefaultHTTP   = "127.0.0.1:8080"
)

// MaxMessage is the most bytes in one request. Clients should accept as many in a response.
const MaxMessage = 512 << 20

// DefaultTrainMemory is the most bytes that one training job may need, unless the options say.
const DefaultTrainMemory = 8 << 30

// Options configure a server. Zero stands for a field's default.
type Options struct {
	// Listen and HTTP are the addresses for gRPC and for HTTP. Port 0 picks a free one.
	Listen, HTTP string
	// Access turns on TLS, client certificates and tokens, for both addresses. Its
	// files are read again every second.
	Access access.Options
	// Insecure allows an address other than loopback without TLS and either tokens
	// or client certificates.
	Insecure bool
	// Log takes the server's own log. Default: none.
	Log *zap.Logger
	// Decisions says where decisions are logged. Without a folder they are not.
	Decisions decisions.Options

	// Require lists the models, as "name" or "name@alias", that must answer for the
	// server to be ready. They are loaded at the start and never unloaded.
	Require []string
	// ModelMemory is the budget in bytes for loaded versions. Default 1 GiB.
	ModelMemory int64

	// Train says how jobs run. For Listen, its Memory defaults to DefaultTrainMemory.
	Train train.Options
	// TrainWorkers is how many jobs run at once. Default 1.
	TrainWorkers int
	// TrainQueue is how many more may wait. Default 16.
	TrainQueue int

	// MaxOrders limits the Filter calls in flight. Default 1,024.
	MaxOrders int
	// MaxBulk limits the Label and Predict calls in flight. Default 4.
	MaxBulk int
	// MaxStreams limits the open FilterStreams. Default 256.
	MaxStreams int
	// StreamBars is how many bars a stream keeps for a symbol, and so the longest
	// lookback that it can serve. Default 1,024.
	StreamBars int
	// StreamMemory is the budget in bytes for the bars of all streams. Default 1 GiB.
	StreamMemory int64

	// DrainDelay is how long a stopping server goes on taking calls after it says
	// that it is not ready, for load balancers to notice. Default: none.
	DrainDelay time.Duration
	// DrainTimeout is how long calls and training jobs then have to end. Default 20 s.
	DrainTimeout time.Duration

	timing *timing
}

// timing is a server's own periods and limits on time, which only tests change.
type timing struct {
	period  time.Duration // of the chores, and of the checks on a running call
	stale   time.Duration // for which the last reading of the store is trusted
	brief   time.Duration // that it waits for what it can do without, such as the store in Halt
	log     time.Duration // that a reducing order waits for the decision log
	message time.Duration // that a client has to send or read a message
	reply   time.Duration // that it has to read one on an endless stream, where it may be silent for any time
	sleep   func(time.Duration)
}

var usualTiming = timing{
	period: time.Second, stale: time.Minute, brief: 2 * time.Second, log: 100 * time.Millisecond,
	message: 2 * time.Minute, reply: 5 * time.Second, sleep: time.Sleep,
}

// resolve checks the options and fills in their defaults.
func (o Options) resolve() (Options, error) {
	if min(o.ModelMemory, o.StreamMemory, o.Train.Memory, o.Decisions.FileSize) < 0 || min(o.DrainDelay, o.DrainTimeout) < 0 ||
		min(o.TrainWorkers, o.TrainQueue, o.Train.Keep, o.Decisions.Keep, o.MaxOrders, o.MaxBulk, o.MaxStreams, o.StreamBars) < 0 {
		return o, errors.New("a server's limits and times cannot be negative")
	}
	for _, required := range o.Require {
		name, _, _ := strings.Cut(required, "@")
		if err := store.CheckName(name); err != nil {
			return o, fmt.Errorf("required model: %w", err)
		}
	}
	o.Listen, o.HTTP = cmp.Or(o.Listen, DefaultListen), cmp.Or(o.HTTP, DefaultHTTP)
	o.Log = cmp.Or(o.Log, zap.NewNop())
	o.ModelMemory, o.StreamMemory = cmp.Or(o.ModelMemory, 1<<30), cmp.Or(o.StreamMemory, 1<<30)
	o.TrainWorkers, o.TrainQueue = cmp.Or(o.TrainWorkers, 1), cmp.Or(o.TrainQueue, 16)
	o.MaxOrders, o.MaxBulk = cmp.Or(o.MaxOrders, 1024), cmp.Or(o.MaxBulk, 4)
	o.MaxStreams, o.StreamBars = cmp.Or(o.MaxStreams, 256), cmp.Or(o.StreamBars, 1024)
	o.DrainTimeout, o.timing = cmp.Or(o.DrainTimeout, 20*time.Second), cmp.Or(o.timing, &usualTiming)
	return o, nil
}
