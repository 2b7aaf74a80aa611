package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/metagate/metagate/internal/report"
)

func (a *app) report() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report --model NAME --out FILE.html",
		Short: "Write a version's evidence as one HTML page",
	}
	a.versionFlags(cmd)
	path := cmd.Flags().String("out", "", "the `file` to write (required)")
	require(cmd, "out")
	a.targetFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := checkOutput(*path); err != nil {
			return err
		}
		c, err := a.connect(cmd.Context(), oldStore)
		if err != nil {
			return err
		}
		defer c.Close()
		v, err := a.version(cmd.Context(), c, true)
		if err != nil {
			return err
		}
		_, stop := untilSignal(cmd.Context()) // so that Ctrl-C leaves no temporary file
		defer stop()
		if err := writeFile(*path, func(w io.Writer) error { return report.Write(w, v) }); err != nil {
			return err
		}
		a.note("Wrote the report on %s version %d to %s.", a.model, v.GetVersion().GetVersion(), *path)
		return nil
	}
	return cmd
}
