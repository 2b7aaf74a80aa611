package cli

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/metagate/metagate/server"
	"github.com/metagate/metagate/server/train"
	"github.com/metagate/metagate/store"
)

const defaultDecisionLog = "metagate-decisions"

func (a *app) serve() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve a store's models over gRPC and HTTP",
		Long: `Serve a store's models over gRPC, and over HTTP with /metrics, /healthz and /readyz.
An address other than loopback needs TLS, and tokens or client certificates.
On SIGTERM or Ctrl-C, calls and training jobs get time to finish.`,
		Example: "  metagate serve --require eurusd",
	}
	var (
		opts  server.Options
		level zapcore.Level
	)
	a.storeFlag(cmd)
	flags := cmd.Flags()
	serverFlags(flags, &opts)
	unlogged := flags.Bool("no-decision-log", false, "keep no decision log")
	flags.TextVar(&level, "log-level", level, "the least `level` to log: debug, info, warn or error")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *unlogged {
			opts.Decisions.Dir = ""
		} else if opts.Decisions.Dir == "" {
			return usageError("--decision-log is empty; to keep no log, say --no-decision-log")
		}
		command, err := trainerCommand()
		if err != nil {
			return err
		}
		opts.Train.Command, opts.Log = command, newLogger(a.stderr, level)
		ctx, stop := untilSignal(cmd.Context())
		defer stop()
		st, err := store.Open(ctx, a.target.store, store.Options{Create: true, Warn: func(err error) {
			opts.Log.Warn("a fault in the store", zap.Error(err))
		}})
		if err != nil {
			return err
		}
		defer st.Close()
		if st.Snapshot().Seq() == 0 {
			opts.Log.Warn("the store is empty; if it should hold models, check --store")
		}
		s, err := server.Listen(st, opts)
		if errors.Is(err, server.ErrExposed) {
			return fmt.Errorf("%w: give --tls-cert and --tls-key with --tokens or --client-ca, or say --insecure", err)
		} else if err != nil {
			return err
		}
		return s.Serve(ctx)
	}
	return cmd
}

// serverFlags leaves a limit at 0, which stands for the server's own default.
func serverFlags(flags *pflag.FlagSet, o *server.Options) {
	flags.StringVar(&o.Listen, "listen", server.DefaultListen, "the `address` for gRPC")
	flags.StringVar(&o.HTTP, "http", server.DefaultHTTP, "the `address` for HTTP")
	flags.StringSliceVar(&o.Require, "require", nil, "the `models`, as name or name@alias, that must answer for the server to be ready")

	flags.StringVar(&o.Access.CertFile, "tls-cert", "", "a PEM `file` with the server's certificate; it and the next three may change")
	flags.StringVar(&o.Access.KeyFile, "tls-key", "", "a PEM `file` with its key")
	flags.StringVar(&o.Access.ClientCAFile, "client-ca", "", "a PEM `file` of the authorities that must have signed callers' certificates")
	flags.StringVar(&o.Access.TokenFile, "tokens", "", "a `file` of lines \"NAME ROLE,ROLE TOKEN\"; roles: filter, research, train, admin")
	flags.BoolVar(&o.Insecure, "insecure", false, "allow an address other than loopback without those")

	flags.Var((*byteSize)(&o.ModelMemory), "model-memory", "the budget for loaded versions (default 1GiB)")
	flags.IntVar(&o.MaxOrders, "max-orders", 0, "the most Filter calls in flight (default 1024)")
	flags.IntVar(&o.MaxBulk, "max-bulk", 0, "the most Label and Predict calls in flight (default 4)")
	flags.IntVar(&o.MaxStreams, "max-streams", 0, "the most open streams (default 256)")
	flags.IntVar(&o.StreamBars, "stream-bars", 0, "the bars that a stream keeps for a symbol (default 1024)")
	flags.Var((*byteSize)(&o.StreamMemory), "stream-memory", "the budget for the bars of all streams (default 1GiB)")

	flags.IntVar(&o.TrainWorkers, "train-workers", 0, "the training jobs that run at once (default 1)")
	flags.IntVar(&o.TrainQueue, "train-queue", 0, "the jobs that may wait (default 16)")
	jobFlags(flags, &o.Train)

	flags.DurationVar(&o.DrainDelay, "drain-delay", 0, "how long to go on taking calls after saying \"not ready\", on stopping")
	flags.DurationVar(&o.DrainTimeout, "drain-timeout", 0, "how long calls and jobs then have to end (default 20s)")

	flags.StringVar(&o.Decisions.Dir, "decision-log", defaultDecisionLog, "the `folder` for this server's decision log")
	flags.Var((*byteSize)(&o.Decisions.FileSize), "decision-log-size", "the size at which a new file is started (default 256MiB)")
	flags.IntVar(&o.Decisions.Keep, "decision-log-keep", 0, "how many full files' worth to keep (default all)")
}

// jobFlags say how a training job runs, on a server or in a fleet.
func jobFlags(flags *pflag.FlagSet, o *train.Options) {
	flags.Var((*byteSize)(&o.Memory), "train-memory", "the most that one job may need (default 8GiB)")
	flags.StringVar(&o.SpoolDir, "spool", "", "the `folder` for copies of the data (default the system's temporary one)")
	flags.IntVar(&o.Keep, "keep-versions", 0, "after training, prune to so many newest versions (default: keep all)")
}

// A byteSize is a flag such as 512MiB or 2GB.
type byteSize int64

func (b *byteSize) String() string { return fmt.Sprint(int64(*b)) }
func (b *byteSize) Type() string   { return "size" }

func (b *byteSize) Set(s string) error {
	n, err := humanize.ParseBytes(s)
	if err != nil || n > math.MaxInt64 {
		return errors.New("it must be a size such as 512MiB or 2GB")
	}
	*b = byteSize(n)
	return nil
}

// newLogger writes JSON lines, or plain ones to a terminal.
func newLogger(w io.Writer, level zapcore.Level) *zap.Logger {
	config := zap.NewProductionEncoderConfig()
	config.EncodeTime, config.EncodeDuration = zapcore.ISO8601TimeEncoder, zapcore.StringDurationEncoder
	encoder := zapcore.NewJSONEncoder(config)
	if isTerminal(w) {
		encoder = zapcore.NewConsoleEncoder(config)
	}
	return zap.New(zapcore.NewCore(encoder, zapcore.Lock(zapcore.AddSync(w)), level))
}

// trainer is the child process in which a server runs a training job.
func trainer() *cobra.Command {
	return &cobra.Command{Use: "trainer", Hidden: true, RunE: func(*cobra.Command, []string) error { return train.Child() }}
}

func trainerCommand() ([]string, error) {
	program, err := os.Executable()
	return []string{program, trainer().Name()}, err
}

func (a *app) health() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "health",
		Short: "Exit with 0 if a server is ready",
		Long: `Exit with 0 if a server is ready. It shares its flags with serve, so in a container
that is set up through METAGATE_ variables it needs none.`,
	}
	address := cmd.Flags().String("http", server.DefaultHTTP, "the server's HTTP `address`")
	certificate := cmd.Flags().String("tls-cert", "", "the server's certificate `file`, if it has one: ask over TLS")
	live := cmd.Flags().Bool("live", false, "ask only whether the process answers")
	cmd.RunE = func(*cobra.Command, []string) error {
		url := map[bool]string{false: "http://", true: "https://"}[*certificate != ""] + *address +
			map[bool]string{false: "/readyz", true: "/healthz"}[*live]
		// The probe sends no secret, and a certificate seldom names the loopback address.
		transport := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}
		r, err := (&http.Client{Transport: transport, Timeout: 3 * time.Second}).Get(url)
		if err != nil {
			return err
		}
		defer r.Body.Close()
		if r.StatusCode != http.StatusOK {
			why, _ := io.ReadAll(io.LimitReader(r.Body, 1000))
			return fmt.Errorf("not ready: %s", strings.TrimSpace(string(why)))
		}
		return writeLines(a.stdout, "ok")
	}
	return cmd
}
