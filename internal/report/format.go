package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/metagate/metagate/api/metagate/v1"
)

// none stands for a figure that does not exist, such as the mean of no trades.
const none = "–"

// fixed writes v to some decimal places, with a true minus sign and none on a zero.
func fixed(v float64, places int) string {
	digits := strconv.FormatFloat(math.Abs(v), 'f', places, 64)
	if v < 0 && strings.Trim(digits, "0.") != "" {
		return "−" + digits
	}
	return digits
}

// significant writes v to four significant digits, with a true minus sign.
func significant(v float64) string {
	digits := fmt.Sprintf("%.4g", math.Abs(v))
	if v < 0 {
		return "−" + digits
	}
	return digits
}

func percent(share float64) string { return fixed(100*share, 1) + "%" }

// count writes a whole number in groups of three digits.
func count[N int | int32](n N) string {
	if n < 1000 {
		return fmt.Sprint(n)
	}
	return fmt.Sprintf("%s,%03d", count(n/1000), n%1000)
}

// chance writes a p-value, without digits that no test could support.
func chance(p float64) string {
	if p < 1e-6 {
		return "< 0.000001"
	}
	return fixed(p, max(2, 1-int(math.Floor(math.Log10(p)))))
}

// units says how a version's returns are written.
type units struct{ ofPrice bool }

func unitsOf(spec *pb.Spec) units {
	return units{spec.GetReturns() == pb.Returns_RETURNS_DIFFERENCE}
}

// amount writes the return or the cost of one trade.
func (u units) amount(r float64) string {
	if u.ofPrice {
		return significant(r) + " price units"
	}
	return fixed(r*1e4, 1) + " bps"
}

// moment and date write a time in UTC.
func moment(t *timestamppb.Timestamp) string { return inLayout(t, "2006-01-02 15:04") }
func date(t *timestamppb.Timestamp) string   { return inLayout(t, time.DateOnly) }

func inLayout(t *timestamppb.Timestamp, layout string) string {
	if t == nil {
		return none
	}
	return t.AsTime().Format(layout)
}

// duration writes d without units that are zero, such as 1h for 1h0m0s, or nothing if d is unset.
func duration(d *durationpb.Duration) string {
	if d == nil {
		return ""
	}
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.AsDuration().String())
}

// clip shortens a name to at most n characters.
func clip(name string, n int) string {
	if runes := []rune(name); len(runes) > n {
		return string(runes[:n-1]) + "…"
	}
	return name
}

// longestName is the most characters of a user's name that a table shows.
const longestName = 64

// list writes as many names as fill a few lines, and counts the rest.
func list(names []string) string {
	const room = 120
	var line, comma string
	for i, name := range names {
		if len(line) > room {
			return fmt.Sprintf("%s and %s more", line, count(len(names)-i))
		}
		line, comma = line+comma+clip(name, longestName), ", "
	}
	return line
}
