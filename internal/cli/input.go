package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/internal/table"
)

const filesHelp = `

A FILE is CSV or other delimited text, plain or gzipped, or Parquet. It may be a folder,
or - for standard input. Several files make one history.`

// An input reads users' files as its flags say.
type input struct {
	*app
	options        table.Options
	columns, where []string // as name=value
	// The files of the tables that go beside the main one.
	trades, headlines, factors, vectors []string
	// contract is that of the version that the files are for, if it exists yet.
	contract *pb.Contract
}

// inputFlags adds the flags that settle what a file leaves open.
func (a *app) inputFlags(cmd *cobra.Command) *input {
	in := &input{app: a, options: table.Options{Stdin: a.stdin}}
	flags := cmd.Flags()
	flags.StringArrayVar(&in.columns, "column", nil, "say which column has a role, as `role=name`: close=Last, or trades.time=Entry")
	flags.StringArrayVar(&in.where, "where", nil, "keep only the rows with a value, as `column=value`")
	flags.StringVar(&in.options.DateOrder, "date-order", "", "the `order` of dates: dmy, mdy or ymd")
	flags.StringVar(&in.options.Decimal, "decimal", "", "the decimal `mark`: . or ,")
	flags.StringVar(&in.options.TimeZone, "time-zone", "", "the `zone` of times that state none, such as America/New_York (default UTC)")
	flags.StringVar(&in.options.Encoding, "encoding", "", "the text's `encoding`, such as latin1 (default UTF-8)")
	flags.BoolVar(&in.options.StampedAtClose, "stamped-at-close", false, "a bar's time is its end, not its start")
	return in
}

func (in *input) tradesFlag(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&in.trades, "trades", nil, "a `file` of your own strategy's trades: time, side, and optionally exit time and net return")
}

func (in *input) headlinesFlag(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&in.headlines, "headlines", nil, "a `file` of timestamped news")
}

// readFor has the files read as a version needs them, and asks for any that it lacks.
func (in *input) readFor(contract *pb.Contract) error {
	in.contract = contract
	if contract.GetHeadlines() && len(in.headlines) == 0 {
		return usageError("the version reads the news, so name a file of it with --headlines")
	}
	return nil
}

// sideFlags adds the files that a model may read both in training and afterwards.
func (in *input) sideFlags(cmd *cobra.Command) {
	in.tradesFlag(cmd)
	in.headlinesFlag(cmd)
	cmd.Flags().StringArrayVar(&in.factors, "factors", nil, "a `file` of factor returns by date")
}

// dataset reads the main files as the spec's kind needs them, and the tables beside them.
func (in *input) dataset(spec *pb.Spec, paths []string) (*pb.Dataset, error) {
	for _, pair := range slices.Concat(in.columns, in.where) {
		if !strings.Contains(pair, "=") {
			return nil, usageError("--column and --where take name=value, not %q", pair)
		}
	}
	o := in.options
	o.Categorical = spec.GetCategorical()
	named := slices.Concat([]string{spec.GetTarget()}, spec.GetFeatures(), spec.GetMetaFeatures())
	o.Extra = slices.DeleteFunc(named, func(name string) bool { return name == "" || slices.Contains(o.Categorical, name) })
	data, err := readMain(in, spec, paths, o)
	if err != nil {
		return nil, err
	}
	o.StampedAtClose, o.AllExtra = false, true
	if data.Trades, err = read(in, "trades.", table.ReadTrades, in.trades, o); err != nil {
		return nil, err
	}
	o.Extra, o.Categorical = nil, nil
	if data.Factors, err = read(in, "factors.", table.ReadRows, in.factors, o); err != nil {
		return nil, err
	}
	o.AllExtra = false
	if data.Headlines, err = read(in, "headlines.", table.ReadHeadlines, in.headlines, o); err != nil {
		return nil, err
	}
	data.Vectors, err = read(in, "vectors.", table.ReadVectors, in.vectors, o)
	return data, err
}

// read reads one table, if it has files, and gives the reader's account. Prefix
// marks the table's own --column and --where; the main table has none.
func read[T any](
	in *input, prefix string, reader func([]string, table.Options) (T, string, error), paths []string, o table.Options,
) (message T, err error) {
	if len(paths) == 0 {
		return message, nil
	}
	o.Columns, o.Where = pairsFor(prefix, in.columns), pairsFor(prefix, in.where)
	message, account, err := reader(paths, o)
	if err != nil { // The reader's advice must name the flags as this table takes them.
		return message, errors.New(strings.NewReplacer("--column ", "--column "+prefix, "--where ", "--where "+prefix).Replace(err.Error()))
	}
	in.note("Read %s.", account)
	return message, nil
}

// pairsFor returns the name=value pairs that are meant for one table.
func pairsFor(prefix string, pairs []string) map[string]string {
	found := map[string]string{}
	for _, pair := range pairs {
		owner := ""
		for _, side := range []string{"trades.", "factors.", "headlines."} {
			if strings.HasPrefix(pair, side) {
				owner = side
			}
		}
		if name, value, _ := strings.Cut(pair[len(owner):], "="); owner == prefix {
			found[name] = value
		}
	}
	return found
}

func (a *app) noteUnmatched(ids []string) {
	if len(ids) > 0 {
		a.note("Left out %s for want of closed bars: %s.", count(len(ids), "trade"), some(ids))
	}
}

// barsOf picks one symbol's bars. Bars with no symbol may be any symbol's.
func barsOf(all []*pb.Bars, symbol string) (*pb.Bars, error) {
	var symbols []string
	for _, b := range all {
		if b.GetSymbol() == symbol || len(all) == 1 && (symbol == "" || b.GetSymbol() == "") {
			return b, nil
		}
		symbols = append(symbols, b.GetSymbol())
	}
	return nil, fmt.Errorf("--symbol must be one of those in the bars: %s", some(symbols))
}
