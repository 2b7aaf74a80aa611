package table

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	pb "github.com/metagate/metagate/api/metagate/v1"
)

var (
	tradeSchema = schema{
		roles:    []role{roleTime, roleClock, roleID, roleSymbol, roleSide, roleExitTime, roleReturn},
		required: []role{roleTime, roleSide},
		payload:  roleSide,
	}
	headlineSchema = schema{
		roles:    []role{roleTime, roleClock, roleSymbol, roleText},
		required: []role{roleTime, roleText},
		payload:  roleText,
	}
	rowSchema = schema{roles: []role{roleTime, roleClock, roleSymbol, roleText, roleLabel}}
)

// ReadTrades reads a strategy's trades, in the order of the files. A trade that is
// still open has exit time 0.
func ReadTrades(paths []string, o Options) (*pb.Trades, string, error) {
	f, acc, err := read(paths, o, tradeSchema)
	if err != nil {
		return nil, "", err
	}
	return &pb.Trades{
		Id: f.texts(f.get(roleID).values), Symbol: f.texts(f.get(roleSymbol).values),
		Time: f.times(), Side: sides(f.get(roleSide).values),
		ExitTime: f.get(roleExitTime).times, NetReturn: f.get(roleReturn).values, Columns: f.extras(0, len(f.lines)),
	}, acc.line(count(len(f.lines), "trade") + span(f.times())), nil
}

// ReadRows reads any observations: the time and symbol if there are any, the
// columns "text" and "label" if there are any, and the extra columns of the
// options. Timed rows without text are put in time order, one for each symbol
// and time; others keep the order of the files.
func ReadRows(paths []string, o Options) (*pb.Rows, string, error) {
	f, acc, err := read(paths, o, rowSchema)
	if err != nil {
		return nil, "", err
	}
	if times := f.times(); times != nil && f.get(roleText).values == nil {
		histories, err := f.histories(acc)
		if err != nil {
			return nil, "", err
		}
		rows := slices.Concat(histories...)
		slices.SortStableFunc(rows, func(a, b int32) int { return cmp.Compare(times[a], times[b]) })
		f.keep(rows)
	}
	rows := &pb.Rows{Time: f.times(), Symbol: f.texts(f.get(roleSymbol).values), Columns: f.extras(0, len(f.lines))}
	return rows, acc.line(count(len(f.lines), "row") + span(rows.Time)), nil
}

// ReadHeadlines reads news, in the order of the files and without repeats. Where
// every time is a midnight, headlines are taken to have only a date.
func ReadHeadlines(paths []string, o Options) (*pb.Headlines, string, error) {
	o.Extra, o.Categorical, o.AllExtra = nil, nil, false
	f, acc, err := read(paths, o, headlineSchema)
	if err != nil {
		return nil, "", err
	}
	type headline struct {
		time         int64
		symbol, text int
	}
	var rows []int32
	seen, texts := map[headline]bool{}, f.get(roleText).values
	for row, t := range f.times() {
		if item := (headline{t, f.symbol(row), codeAt(texts, row)}); !seen[item] {
			seen[item], rows = true, append(rows, int32(row))
		}
	}
	acc.drop("repeated row", len(f.lines)-len(rows))
	f.keep(rows)
	h := &pb.Headlines{Time: f.times(), Symbol: f.texts(f.get(roleSymbol).values), Text: f.texts(f.get(roleText).values)}
	for _, hasClock := range f.get(roleHasClock).values {
		h.DateOnly = append(h.DateOnly, hasClock == 0)
	}
	if slices.Contains(h.DateOnly, true) {
		acc.say("headlines with no time of day count from the next date")
	}
	return h, acc.line(count(len(rows), "headline") + span(h.Time)), nil
}

// read joins the rows of all files, of which there is at least one.
func read(paths []string, o Options, s schema) (*frame, *account, error) {
	r, err := newReader(o)
	if err != nil {
		return nil, nil, err
	}
	acc := &account{}
	var frames []*frame
	err = r.eachSource(paths, acc, func(src source) error {
		f, err := r.readFile(src, s, acc)
		if err == nil && len(f.lines) > 0 {
			frames = append(frames, f)
		}
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	if len(frames) == 0 {
		return nil, nil, fmt.Errorf("%s: %s", strings.Join(paths, ", "), acc.line("no rows of data"))
	}
	f, err := join(frames, acc)
	if err != nil {
		return nil, nil, err
	}
	for _, c := range f.columns {
		if c.kind != temporal && !slices.ContainsFunc(c.values, isPresent) {
			acc.say("%q is empty", c.name)
		}
	}
	return f, acc, nil
}

func isPresent(value float64) bool { return !math.IsNaN(value) }

// extras returns part of the columns that travel by name.
func (f *frame) extras(lo, hi int) []*pb.Column {
	var columns []*pb.Column
	for _, c := range f.columns {
		switch {
		case !c.role.byName():
		case c.isText():
			columns = append(columns, &pb.Column{Name: c.name, Texts: f.texts(c.values[lo:hi])})
		default:
			columns = append(columns, &pb.Column{Name: c.name, Numbers: c.values[lo:hi:hi]})
		}
	}
	return columns
}

func (f *frame) texts(codes []float64) []string {
	texts := slices.Grow([]string(nil), len(codes))
	for _, code := range codes {
		texts = append(texts, f.words.text(code))
	}
	return texts
}

// sides turns a missing side into 0, no trade.
func sides(values []float64) []int32 {
	all := make([]int32, len(values))
	for i, value := range values {
		if isPresent(value) {
			all[i] = int32(value)
		}
	}
	return all
}

func span(times []int64) string {
	if len(times) == 0 {
		return ""
	}
	return " from " + formatTime(slices.Min(times)) + " to " + formatTime(slices.Max(times))
}
