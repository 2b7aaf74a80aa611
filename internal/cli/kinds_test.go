package cli

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/internal/sim"
	"github.com/metagate/metagate/internal/table"
	"github.com/metagate/metagate/store"
)

// lines returns a header and n rows.
func lines(header string, n int, row func(i int) string) string {
	all := []string{header}
	for i := range n {
		all = append(all, row(i))
	}
	return strings.Join(all, "\n") + "\n"
}

func day(i int) string { return sim.Start.AddDate(0, 0, i).Format("20060102") }

func value(cell string) float64 { return must(strconv.ParseFloat(cell, 64)) }

func TestVolatilityOfRows(t *testing.T) {
	d, rng := newDesk(t), rand.New(rand.NewPCG(1, 1))
	row := func(i int) string {
		variance, event := fmt.Sprint(math.Exp(-9+0.3*rng.NormFloat64())), []string{"quiet", "meeting"}[i/2%7/6]
		if i/2 >= 300-2 { // These give the known inputs of the last forecast.
			variance = ""
		}
		return fmt.Sprintf("%s,%s,%s,%v,%s", day(i/2), []string{"A,Europe", "B,Asia"}[i%2], variance, rng.Float64(), event)
	}
	const header = "date,symbol,region,RV,flow,event"
	write("rv.csv", lines(header, 600, row))
	write("short.csv", lines(header, 1, func(int) string { return day(0) + ",C,Asia,,0,quiet" }))
	write("spec.yaml", "{kind: volatility, target: rv, features: [flow], volatility: {lookback: 10, horizon: 2, epochs: 1, static: [region], known: [event]}}")
	d.ok("train rv.csv -m v --spec spec.yaml", "quantile loss  below P10", "\nTFT ", "\nHAR ")
	d.ok("predict rv.csv short.csv -m v", "are in sample", "Left out 1 symbol for want of a full lookback: C.")

	rows := d.rows("predict rv.csv -m v", "time,symbol,step,p10,p50,p90,in_sample\n")
	if want := 2 * 2 * (300 - 9 - 2); len(rows) != want {
		t.Fatalf("%d rows, want %d", len(rows), want)
	}
	if r := rows[1]; r["time"] != "2015-01-10T00:00:00Z" || r["symbol"] != "A" || r["step"] != "2" || value(r["p10"]) > math.Exp(-9) || value(r["p90"]) < math.Exp(-9) {
		t.Error(r)
	}
	d.exits(exitFailure, "filter bars.csv -m v", "a volatility model")
	d.ok("report -m v --out r.html")
}

func TestVolatilityOfBars(t *testing.T) {
	d := newDesk(t)
	d.ok("train bars.csv -m v --set kind=volatility --set volatility.model=har --set volatility.lookback=20", "from its range")
	if rows := d.rows("predict bars.csv -m v", "time,symbol,step"); len(rows) != 5*(2000-20) || rows[len(rows)-1]["time"] != barTime(1999) {
		t.Errorf("%d rows, from %v", len(rows), rows[0])
	}
}

func TestVolatilityOfBarsThatBroughtATargetThroughTheAPI(t *testing.T) {
	d := newDesk(t)
	bars, _, err := table.ReadBars([]string{"bars.csv"}, table.Options{Extra: []string{"spread"}})
	check(err)
	spec := &pb.Spec{Kind: pb.Kind_KIND_VOLATILITY, Target: "spread", Volatility: &pb.VolatilitySpec{Model: pb.Forecaster_FORECASTER_HAR, Lookback: new(int32(20))}}
	c := must(localClient(must(store.Open(t.Context(), "metagate-data", store.Options{Create: true}))))
	must(c.Train(t.Context(), &pb.TrainRequest{Model: "v", Spec: spec, Data: &pb.Dataset{Bars: bars}}, nil))
	check(c.Close())
	if rows := d.rows("predict bars.csv -m v", "time,symbol,step"); len(rows) != 5*(2000-20) || !(value(rows[0]["p50"]) > 0) {
		t.Errorf("%d rows, from %v", len(rows), rows[0])
	}
}

func TestFactorModelOfATable(t *testing.T) {
	d := newDesk(t)
	write("rows.csv", lines("y,a,b,remark", 200, func(i int) string { return fmt.Sprintf("%d,%d,%d,none so far", 1+2*(i%7)-i%5, i%7, i%5) }))
	write("new.csv", "b,a\n1,10\n1,\n")
	for _, features := range []string{"", " --set features=a,b"} {
		d.ok("train rows.csv -m f --set kind=factor --set target=y --set factor.method=least_squares"+features, "Newey-West", " 2.000 ", "is now live")
		if rows := d.rows("predict new.csv -m f", "time,symbol,prediction\n"); math.Abs(value(rows[0]["prediction"])-20) > 1e-9 || rows[1]["prediction"] != "" {
			t.Error(rows)
		}
	}
}

func TestFactorModelOfAnAssetReadsFrenchsFile(t *testing.T) {
	d, price := newDesk(t), 100.0
	premium := func(i int) float64 { return float64(i%9-4) / 4 } // in percent
	write("french.CSV", lines("This file was created by CMPT_ME_BEME_RETS_DAILY using the 202210 CRSP database.\r\n\r\n,Mkt-RF,RF\r", 200, func(i int) string {
		return fmt.Sprintf("%s,%8.2f,%8.3f\r", day(i), premium(i), 0.01)
	})+"\r\nCopyright 2022\r\n")
	write("asset.csv", lines("date,close", 200, func(i int) string {
		price *= 1 + (0.01+1.5*premium(i))/100
		return fmt.Sprintf("%s,%v", day(i), price)
	}))
	d.ok("train asset.csv --factors french.CSV -m f --set kind=factor", "Mkt-RF", " 1.500 ")
	for _, files := range []string{"asset.csv --factors french.CSV", "french.CSV"} {
		if rows := d.rows("predict -m f "+files, "time"); rows[8]["time"] != "2015-01-09T00:00:00Z" || math.Abs(value(rows[8]["prediction"])-0.015) > 1e-9 {
			t.Errorf("%s: %v", files, rows[8])
		}
	}
}

func TestSentimentReadsPhraseBanksFormAndVectors(t *testing.T) {
	d := newDesk(t)
	write("bank.txt", lines("", 150, func(i int) string {
		return fmt.Sprintf("Caf\xe9 %c%c , the firm , said profit %s\r", 'a'+i%26, 'a'+i/26, []string{"fell .@negative", "held .@neutral", "rose .@positive"}[i%3])
	}))
	write("vectors.txt", "fell -1 0\nheld 0 1\nrose 1 0\n")
	const train = "train bank.txt -m s --set kind=sentiment --set sentiment.epochs=2 --vectors vectors.txt"
	d.exits(exitFailure, train, "--encoding latin1")
	d.ok(train+" --encoding latin1", "3 word", "ngrams", "discrete hmm", "gaussian hmm", "lstm", "blend", "is now live")

	write("new.csv", "text\n\"the firm , said profit fell\"\n\"\"\nsaid profit rose\n")
	rows := d.rows("predict new.csv -m s", "label,negative,neutral,positive,time,symbol,text\n")
	if len(rows) != 3 || rows[0]["label"] != "negative" || value(rows[2]["positive"]) < 0.5 || rows[2]["text"] != "said profit rose" {
		t.Error(rows)
	}
	d.exits(exitFailure, "predict bars.csv -m s", `"text"`)
}

func TestAGateGivenFactorsShowsItsAlpha(t *testing.T) {
	d := newDesk(t)
	write("factors.csv", lines("date,momentum", 100, func(i int) string { return fmt.Sprintf("%s,0.00%d", day(i), i%7) }))
	d.ok("train bars.csv --factors factors.csv -m m --set threshold.value=0"+quick, "daily gain", "\nalpha ", "\nmomentum ")
}

func TestAGateFedByAFactorGetsTheDayBefores(t *testing.T) {
	d := newDesk(t)
	write("factors.csv", lines("date,momentum", 100, func(i int) string { return fmt.Sprintf("%s,0.00%d", day(i), i%7) }))
	d.ok("train bars.csv --factors factors.csv -m m --set meta_features=momentum" + quick)
	rows := d.rows("predict bars.csv --factors factors.csv -m m", decisionHeader)
	got := d.decision(fmt.Sprintf("filter bars.csv -m m --feature momentum=0.00%d", (1999/24-1)%7)).GetMetaProbability()
	if want := value(rows[len(rows)-1]["meta_probability"]); got != want {
		t.Errorf("filter gives %v, and predict %v", got, want)
	}
	d.exits(exitFailure, "filter bars.csv -m m", `"momentum"`)
}

func TestATransformersPlanFollowsTheDecision(t *testing.T) {
	d := newDesk(t)
	d.ok("train bars.csv -m m"+quick+" --set primary=transformer --set transformer.bars=3 --set transformer.steps=2 --set transformer.epochs=1 --set forest.trees=5",
		"whole plans right")
	if text := d.ok("predict bars.csv -m m", "plans_position_2\n").stdout; strings.Contains(text, "long_probability") {
		t.Error(text)
	}
	for _, row := range d.rows("predict bars.csv -m m", decisionHeader+",reason,trade_id,plans_position_1,plans_position_2,plans_long_probability_1,") {
		p := map[string]float64{"1": value(row["plans_long_probability_2"]), "-1": value(row["plans_short_probability_2"]), "0": value(row["plans_neutral_probability_2"])}
		if math.Abs(p["1"]+p["-1"]+p["0"]-1) > 1e-5 || p[row["plans_position_2"]] != max(p["1"], p["-1"], p["0"]) {
			t.Fatal(row)
		}
	}
}

// sameAsPredict checks that filter decides a bar as predict does.
func (d desk) sameAsPredict(arguments string, bar int) {
	d.Helper()
	rows := d.rows("predict "+arguments, decisionHeader)
	want := value(rows[len(rows)-len(market.Time)+bar]["meta_probability"])
	if got := d.decision("filter " + arguments + " --at " + barTime(bar+1)).GetMetaProbability(); got != want || want == 0 {
		d.Errorf("at bar %d, filter gives %v and predict %v", bar, got, want)
	}
}

func TestAGateReadsTheNewsInEveryCommand(t *testing.T) {
	d, rng := newDesk(t), rand.New(rand.NewPCG(1, 1))
	verbs, labels := []string{"fell", "held", "rose"}, []string{"negative", "neutral", "positive"}
	write("texts.csv", lines("text,label", 150, func(i int) string { return fmt.Sprintf("%c%c %s,%s", 'a'+i%26, 'a'+i/26, verbs[i%3], labels[i%3]) }))
	// More than an order may carry, and some with only a date.
	write("news.csv", lines("time,text", 12_000, func(i int) string { return fmt.Sprintf("%s,%d %s", barTime(i/6), i, verbs[rng.IntN(3)]) }))
	write("dated.csv", lines("date,text", 90, func(i int) string { return day(i) + "," + verbs[rng.IntN(3)] }))
	d.ok("train texts.csv -m news --set kind=sentiment --set sentiment.classifier=ngrams")

	const files = "bars.csv -m m --headlines news.csv --headlines dated.csv"
	d.exits(exitFailure, "train "+files+quick, "sources.sentiment")
	d.ok("train " + files + quick + " --set sources.sentiment=news")
	d.sameAsPredict(files, 1500)
	d.sameAsPredict(files, 1515)
	d.ok("filter "+files+" --explain", "news_sentiment(2)", "news_volume(10)")
	d.exits(exitUsage, "filter bars.csv -m m", "--headlines")
	d.exits(exitUsage, "predict bars.csv -m m", "--headlines")
}

func TestAGateTakesItsBarriersFromAVolatilityModel(t *testing.T) {
	d := newDesk(t)
	const (
		forecaster = " -m v --set kind=volatility --set volatility.model=har --set volatility.lookback=20 --set promote=always"
		gate       = "train bars.csv -m m --set sources.volatility=v --set sources.volatility_barriers=true" + quick
	)
	write("early.csv", lines("time,close", 1000, func(i int) string { return fmt.Sprint(barTime(i), ",", market.Close[i]) }))
	d.ok("train early.csv" + forecaster)
	d.ok(gate)
	d.sameAsPredict("bars.csv -m m", 1500)
	d.ok("filter bars.csv -m m --explain", "volatility_forecast")
	d.ok("train bars.csv" + forecaster)
	d.exits(exitFailure, gate, "train it on bars before that")
}

func TestTheFilterRoleIsEnoughForExtraColumns(t *testing.T) {
	d := newDesk(t)
	d.ok("train bars.csv -m m --set promote=always --set meta_features=spread,venue --set categorical=venue" + quick)
	write("tokens", "gateway filter secret-of-the-gateway\n")
	server, log := d.start("serve --listen 127.0.0.1:0 --http 127.0.0.1:0 --tokens tokens")
	defer stop(server, log, os.Interrupt)
	var at struct{ GRPC string }
	for at.GRPC == "" && log.Scan() {
		check(json.Unmarshal(log.Bytes(), &at))
	}
	local, served := d.decision("filter bars.csv -m m"), d.decision("filter bars.csv -m m --token secret-of-the-gateway --server "+at.GRPC)
	if local.GetMetaProbability() != served.GetMetaProbability() {
		t.Errorf("the store says %v, and the server %v", local, served)
	}
}
