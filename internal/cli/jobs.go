package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/metagate/metagate/api/client"
	pb "github.com/metagate/metagate/api/metagate/v1"
)

func (a *app) jobs() *cobra.Command {
	cmd := a.listJobs("jobs", "List a server's training jobs, or cancel one")
	cancel := &cobra.Command{Use: "cancel ID", Short: "Cancel a waiting or running job", Args: cobra.ExactArgs(1)}
	cmd.AddCommand(a.listJobs("list", "List the waiting, running and recent jobs, newest first"), a.onServer(cancel,
		func(ctx context.Context, c *client.Client, args []string) error {
			r, err := c.CancelJob(ctx, args[0])
			if err != nil {
				return err
			}
			return a.print(result{message: r, sheet: jobSheet(r.GetJob())})
		}))
	return cmd
}

func (a *app) listJobs(name, short string) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short}
	cmd.Flags().StringVarP(&a.model, "model", "m", "", "list only the jobs of the model with this `name`")
	return a.onServer(cmd, func(ctx context.Context, c *client.Client, _ []string) error {
		r, err := c.Registry.ListJobs(ctx, &pb.ListJobsRequest{Model: a.model})
		if err != nil {
			return err
		}
		return a.print(result{message: r, sheet: jobSheet(r.GetJobs()...)})
	})
}

// onServer is calling, for a question that a store cannot answer.
func (a *app) onServer(cmd *cobra.Command, run func(context.Context, *client.Client, []string) error) *cobra.Command {
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if a.target.server == "" {
			return usageError("jobs belong to a running server; name one with --server")
		}
		return nil
	}
	return a.calling(cmd, run)
}

func jobSheet(jobs ...*pb.Job) *sheet {
	s := newSheet("id,model,state,accepted,percent,version,request_id,error")
	for _, j := range jobs {
		s.add(j.GetId(), j.GetModel(), j.GetState(), stamp(j.GetCreateTime()), int32(100*j.GetFraction()),
			only(j.GetVersion() > 0, j.GetVersion()), j.GetRequestId(), j.GetError())
	}
	return s
}
