package cli

import (
	"cmp"
	"context"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/metagate/metagate/internal/fleet"
	"github.com/metagate/metagate/server"
	"github.com/metagate/metagate/store"
)

// apiKeyVariable has no flag, since other users can see flags.
const apiKeyVariable = "METAGATE_TEMPORAL_API_KEY"

func (a *app) worker() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "worker --temporal ADDRESS",
		Short: "Train fleets' models as Temporal hands them out",
		Long: `Train fleets' models as Temporal hands them out. All the workers of a task queue need
the same store. On SIGTERM or Ctrl-C, the models in training get time to finish.`,
		Example: "  metagate worker --store s3://models/live --temporal temporal.internal:7233",
	}
	temporal, newTrainer := a.temporalFlags(cmd), trainerFlags(cmd)
	require(cmd, "temporal")
	drain := cmd.Flags().Duration("drain-timeout", 20*time.Second, "how long models have to finish on stopping, before they go to other workers")
	var level zapcore.Level
	cmd.Flags().TextVar(&level, "log-level", level, "the least `level` to log: debug, info, warn or error")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx, stop := untilSignal(cmd.Context())
		defer stop()
		return a.onTemporal(ctx, *temporal, newStore, newLogger(a.stderr, level), func(c *fleet.Client, st *store.Store) error {
			t, err := newTrainer(st)
			if err != nil {
				return err
			}
			return t.Work(ctx, c, *drain)
		})
	}
	return cmd
}

// temporalFlags adds --store, and the flags that say how to reach Temporal.
func (a *app) temporalFlags(cmd *cobra.Command) *fleet.Temporal {
	a.storeFlag(cmd)
	t, flags := &fleet.Temporal{APIKey: strings.TrimSpace(os.Getenv(apiKeyVariable))}, cmd.Flags()
	flags.StringVar(&t.Address, "temporal", "", "Temporal's `host:port`; an API key goes in "+apiKeyVariable)
	flags.StringVar(&t.Namespace, "namespace", "default", "Temporal's `namespace`")
	flags.StringVar(&t.TaskQueue, "task-queue", "metagate", "the workers' task `queue`")
	flags.BoolVar(&t.TLS, "temporal-tls", false, "connect with TLS; an API key and the next three flags imply it")
	flags.StringVar(&t.CAFile, "temporal-ca", "", "a PEM `file` of the authorities to trust (default the system's)")
	flags.StringVar(&t.CertFile, "temporal-cert", "", "a PEM `file` with your certificate, for mutual TLS")
	flags.StringVar(&t.KeyFile, "temporal-key", "", "a PEM `file` with its key")
	return t
}

// onTemporal calls use with a connection to Temporal and the open store.
func (a *app) onTemporal(ctx context.Context, t fleet.Temporal, n need, log *zap.Logger, use func(*fleet.Client, *store.Store) error) error {
	if t.Address == "" { // The SDK would try this machine.
		return usageError("--temporal is empty")
	}
	st, err := a.open(ctx, a.target.store, n)
	if err != nil {
		return err
	}
	defer st.Close()
	c, err := fleet.Dial(ctx, t, st, a.target.store, log)
	if err != nil {
		return err
	}
	defer c.Close()
	return use(c, st)
}

// trainerFlags adds the flags that say how this machine trains a fleet's models.
func trainerFlags(cmd *cobra.Command) (newTrainer func(*store.Store) (*fleet.Trainer, error)) {
	t, flags := &fleet.Trainer{Read: readFleetData}, cmd.Flags()
	flags.IntVar(&t.Slots, "slots", 1, "the models that train at once on this machine")
	jobFlags(flags, &t.Options)
	inProcess := flags.Bool("in-process", false, "start no low-priority process for each model; one that crashes then ends them all")
	return func(st *store.Store) (_ *fleet.Trainer, err error) {
		if t.Slots < 1 || t.Options.Keep < 0 {
			return nil, usageError("--slots must be at least 1, and --keep-versions at least 0")
		}
		t.Store, t.Options.Memory = st, cmp.Or(t.Options.Memory, server.DefaultTrainMemory)
		if !*inProcess {
			t.Options.Command, err = trainerCommand()
		}
		return t, err
	}
}
