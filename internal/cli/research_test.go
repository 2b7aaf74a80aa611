package cli

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	pb "github.com/metagate/metagate/api/metagate/v1"
)

const decisionHeader = "time,symbol,primary_signal,primary_probability,meta_probability,signal,in_sample"

func TestBarsAndLabels(t *testing.T) {
	d := newDesk(t)
	bars := d.rows("bars bars.csv", "time,symbol,open,high,low,close,volume\n")
	if len(bars) != 2000 || must(strconv.ParseFloat(bars[7]["close"], 64)) != market.Close[7] {
		t.Errorf("%d bars, with %v", len(bars), bars[7])
	}
	if out := d.ok("bars bars.csv", "2000 rows"); strings.Count(out.stdout, "\n") > 20 || !strings.HasPrefix(out.stderr, "Read 2000 bars") {
		t.Errorf("%q", out)
	}
	d.ok("bars bars.csv --where venue=01 --column close=open", "Read 667 bars")

	labels := d.rows("label bars.csv --set barrier.max_holding=5",
		"time,symbol,close,trend,t_value,horizon,sigma,exit_time,exit_reason,return,meta_label")
	for _, name := range []string{"trend", "t_value", "horizon", "exit_time", "exit_reason", "return", "meta_label"} {
		if labels[1000][name] == "" || labels[1995][name] != "" {
			t.Errorf("%s is %q in the middle and %q at the end", name, labels[1000][name], labels[1995][name])
		}
	}
	if labels[1994]["meta_label"] == "" {
		t.Error("the spec was not applied")
	}
}

func TestTrainPredictAndFilterAgree(t *testing.T) {
	d := newDesk(t)
	write("spec.yaml", "promote: never\nmeta_features: [spread, venue]\ncategorical: [venue]\n")
	train := "train bars.csv -m m --spec spec.yaml --request-id r" + quick
	d.exits(exitNotPromoted, train+" --require-promotion --trades-out t.csv", "primary alone", "with the filter", "No version is live")
	trades := d.parse(string(must(os.ReadFile("t.csv"))), "time,symbol,side,meta_probability,approved,exit_time,net_return,window")
	d.ok(train+" --trades-out t.csv", "Did not write t.csv")
	r := asMessage(d, train, &pb.TrainResult{})
	if r.GetVersion() != 1 || len(trades) == 0 || len(trades) != int(r.GetReport().GetGate().GetUnfiltered().GetTrades()) {
		t.Errorf("version %d, with %d trades", r.GetVersion(), len(trades))
	}

	d.ok("predict bars.csv -m m", "no production version", "are in sample")
	predicted := map[string]string{}
	for _, row := range d.rows("predict bars.csv -m m", decisionHeader) {
		predicted[row["time"]] = row["meta_probability"]
	}
	for flags, bar := range map[string]int{"": 1999, "--at " + barTime(1501): 1500, "--feature spread=4 --feature venue=01": 1999} {
		if got := d.decision("filter bars.csv -m m " + flags).GetMetaProbability(); fmt.Sprint(got) != predicted[barTime(bar)] {
			t.Errorf("filter %s: %v, and predict gave %s", flags, got, predicted[barTime(bar)])
		}
	}
	last := d.decision("filter bars.csv -m m --threshold 0")
	if other := d.decision("filter bars.csv -m m --feature spread=0"); !last.GetApproved() || other.GetMetaProbability() == last.GetMetaProbability() {
		t.Errorf("%v, and with another spread %v", last, other)
	}
	d.ok("filter bars.csv -m m --threshold 0 --explain", "Approved: above threshold.", "profit at", "spread", "in sample")
	d.ok("filter bars.csv -m m --threshold 1 -o json", `"approved":false`, `"signal":0`)
	d.ok("filter bars.csv -m m --side "+sideName(-last.GetSignal()), "Refused: opposes primary")
	d.ok("filter bars.csv -m m --at now", "Refused: stale bars")
	d.ok("filter -m absent --store absent --reduce", "Approved: reduces position")
	d.exits(exitUsage, "filter bars.csv -m m --feature sprad=1", "spread, venue")
	d.exits(exitUsage, "filter bars.csv -m m --at noon", "--at")
	d.exits(exitFailure, "filter bars.csv -m m --at "+barTime(10), "the model needs")
	d.exits(exitFailure, "filter bars.csv -m m --version production", "not found")

	d.ok("describe -m m", "Lookback", "spread", "promote: never")
	d.ok("report -m m --out r.html")
	if page := string(must(os.ReadFile("r.html"))); !strings.Contains(page, "</html>") {
		t.Errorf("the report is %.100q", page)
	}
}

func TestOwnTrades(t *testing.T) {
	d := newDesk(t)
	trades := "id,decided,side\nearly,2001-01-01T00:00:00Z,buy\n"
	for i := 300; i < 1900; i++ {
		trades += fmt.Sprintf("t%d,%s,%s\n", i, barTime(i), []string{"buy", "sell"}[i%2])
	}
	write("trades.csv", trades)
	const flags = " bars.csv --trades trades.csv --column trades.time=decided"
	d.ok("label"+flags, "Left out 1 trade for want of closed bars: early.")
	d.ok("train -m m"+flags+quick+" --set primary=own", `"early"`)
	if rows := d.rows("predict -m m"+flags, decisionHeader); len(rows) != 1600 || rows[0]["trade_id"] != "t300" || rows[0]["time"] != barTime(299) {
		t.Errorf("%d rows, from %v", len(rows), rows[0])
	}
	if got := d.decision("filter bars.csv -m m --side sell"); got.GetPrimarySignal() != -1 {
		t.Error(got)
	}
}

func TestFilterPicksOneSymbol(t *testing.T) {
	d := newDesk(t)
	text := "time,symbol,close\n"
	for i, price := range market.Close {
		text += fmt.Sprintf("%s,A,%v\n%[1]s,B,%[3]v\n", barTime(i), price, 1e6/price)
	}
	write("pair.csv", text)
	d.ok("train pair.csv -m m" + quick)
	d.exits(exitFailure, "filter pair.csv -m m", "--symbol", "A, B")
	if a, b := d.decision("filter pair.csv -m m --symbol A"), d.decision("filter pair.csv -m m --symbol B"); b.GetStopPrice() < 10*a.GetStopPrice() {
		t.Error(a, b)
	}
	d.ok("filter bars.csv -m m --symbol C", "Refused: unknown symbol")
}
