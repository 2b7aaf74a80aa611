package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/metagate/metagate/api/client"
	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine"
	"github.com/metagate/metagate/store"
)

func (a *app) train() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "train FILE... --model NAME",
		Short: "Train a model, judge it out of sample, and store it",
		Long: `Train a model, judge it on data that it has not seen, and store it as a new version.
The version goes live, as production, only if it earns that.` + filesHelp,
		Example: `  metagate train eurusd.csv --model eurusd --cost-bps 1
  metagate train bars/ --trades trades.csv --model mine --set meta_features=spread,vix
  metagate train realized.csv --model vol --set kind=volatility --set target=rv
  metagate train aapl.csv --factors french.csv --model aapl --set kind=factor
  metagate train labelled.csv --vectors glove.txt --model news --set kind=sentiment`,
		Args: needFiles,
	}
	var (
		settings             specFlags
		requestID, tradesOut string
		mustPromote          bool
	)
	a.modelFlag(cmd)
	settings.addTo(cmd)
	flags := cmd.Flags()
	flags.StringVar(&tradesOut, "trades-out", "", "write the walk-forward trades to this CSV `file`")
	flags.StringVar(&requestID, "request-id", "", "a `name` for this run; repeating it returns the first result")
	flags.BoolVar(&mustPromote, "require-promotion", false, fmt.Sprintf("exit with code %d if the version does not go live", exitNotPromoted))
	in := a.inputFlags(cmd)
	in.sideFlags(cmd)
	flags.StringArrayVar(&in.vectors, "vectors", nil, "a `file` of word vectors, as GloVe or word2vec text")
	a.clientFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		spec, err := settings.spec()
		if err != nil {
			return err
		}
		// These can be told before a long read.
		if _, err := engine.Resolve(spec); err != nil {
			return err
		}
		if err := store.CheckName(a.model); err != nil {
			return err
		}
		if tradesOut != "" {
			if err := checkOutput(tradesOut, slices.Concat(paths, in.trades, in.headlines, in.factors, in.vectors)...); err != nil {
				return err
			}
		}
		data, err := in.dataset(spec, paths)
		if err != nil {
			return err
		}
		ctx, stop := untilSignal(cmd.Context())
		defer stop()
		c, err := a.connect(cmd.Context(), newStore)
		if err != nil {
			return err
		}
		defer c.Close()
		r, err := a.runJob(ctx, c, &pb.TrainRequest{Model: a.model, Spec: spec, Data: data, RequestId: requestID, IncludeTrades: tradesOut != ""})
		if err != nil {
			return err
		}
		trades := r.GetTrades()
		r.Trades = nil
		if err := errors.Join(a.print(trainResult(r, spec)), a.writeTrades(tradesOut, trades)); err != nil {
			return err
		}
		if mustPromote && !r.GetPromotion().GetPromoted() {
			return exitError{fmt.Errorf("version %d did not go live: %s", r.GetVersion(), r.GetPromotion().GetReason()), exitNotPromoted}
		}
		return nil
	}
	return cmd
}

// runJob trains, with a progress bar on a terminal. If ctx ends, so does the job.
func (a *app) runJob(ctx context.Context, c *client.Client, req *pb.TrainRequest) (*pb.TrainResult, error) {
	const steps = 1000
	bar := progressbar.NewOptions(steps,
		progressbar.OptionSetWriter(a.stderr), progressbar.OptionSetVisibility(isTerminal(a.stderr)),
		progressbar.OptionSetWidth(30), progressbar.OptionSetPredictTime(false), progressbar.OptionShowDescriptionAtLineEnd())
	defer bar.Clear() //nolint:errcheck // A bar that cannot be drawn is no failure.
	var id string
	r, err := c.Train(ctx, req, func(p *pb.Progress) {
		id = p.GetJob()
		bar.Describe(printable(p.GetStage()))
		_ = bar.Set(min(int(p.GetFraction()*steps), steps-1))
	})
	if err == nil || ctx.Err() == nil {
		return r, err
	}
	return nil, exitError{abandon(context.WithoutCancel(ctx), c, id), exitInterrupted}
}

// abandon cancels a job, if it has begun, and says what became of it.
func abandon(ctx context.Context, c *client.Client, id string) error {
	if id == "" {
		return errors.New("interrupted during the upload")
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	switch r, err := c.CancelJob(ctx, id); {
	case err != nil:
		return fmt.Errorf("interrupted, but job %s goes on, since it could not be cancelled", id)
	case r.GetJob().GetVersion() != 0:
		return fmt.Errorf("interrupted, but version %d was already stored", r.GetJob().GetVersion())
	}
	return errors.New("interrupted; nothing was stored")
}

func (a *app) writeTrades(path string, t *pb.ScoredTrades) error {
	if path == "" {
		return nil
	}
	if t == nil {
		a.note("Did not write %s: a repeated request, or a model that is not a gate, has no trades.", path)
		return nil
	}
	s := newSheet("time,symbol,side,meta_probability,approved,exit_time,net_return,window,trade_id")
	s.addRows(len(t.Time), func(i int) []any {
		return []any{
			instant(t.Time[i]), at(t.Symbol, i), t.Side[i], t.MetaProbability[i], t.Approved[i],
			instant(t.ExitTime[i]), t.NetReturn[i], t.Window[i], at(t.TradeId, i),
		}
	})
	if err := writeFile(path, s.writeCSV); err != nil {
		return err
	}
	a.note("Wrote %s to %s.", count(len(t.Time), "walk-forward trade"), path)
	return nil
}

func trainResult(r *pb.TrainResult, spec *pb.Spec) result {
	p := r.GetPromotion()
	s := newSheet("model,version,verdict,promoted,reason").add(r.GetModel(), r.GetVersion(), r.GetVerdict(), p.GetPromoted(), p.GetReason())
	live := fmt.Sprintf("Version %d of %s is now live: %s.", r.GetVersion(), r.GetModel(), p.GetReason())
	if !p.GetPromoted() {
		live = fmt.Sprintf("Version %d of %s is stored, but is not live: %s. ", r.GetVersion(), r.GetModel(), p.GetReason())
		if p.GetProduction() == 0 {
			live += "No version is live."
		} else {
			live += fmt.Sprintf("Version %d stays live.", p.GetProduction())
		}
	}
	return result{r, s, slices.Concat(reportLines(r.GetReport(), spec), []string{""}, wrap("", live))}
}
