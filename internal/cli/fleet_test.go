package cli

import (
	"os"
	"testing"

	"github.com/metagate/metagate/store"
)

func TestALocalFleetTrainsWhatItCanAndNamesTheRest(t *testing.T) {
	d := newDesk(t)
	check(os.MkdirAll("desk/us", 0o700))
	check(os.Link("bars.csv", "desk/us/ibm.csv"))
	write("desk/us/bad.csv", "time,close\n2024-01-02,1\n2024-01-03,oops\n")
	write("desk/nightly.yaml", `
models:
  - name: us-<each>
    data: us/<each>.csv
  - name: mine
    data: [../bar*.csv]
    spec: {promote: always, evaluation: {importance_repeats: 0}}
    reader: {column: close=open}
  - {name: lost, data: lost.csv}
defaults:
  spec: {primary: logistic, meta: logistic, cost_bps: 1, evaluation.windows: 1, promote: never}
  reader: {time_zone: UTC}
`)
	const command = "fleet train desk/nightly.yaml --in-process"
	d.exits(exitModelsFailed, command, "held back", "bad.csv: line 3", "lost.csv",
		"Fleet nightly", "2 of 4 trained (1 promoted, 1 held back), 2 failed")
	d.exits(exitModelsFailed, command+" -o csv", "model,result,version,verdict,reason\nmine,promoted,2,", "\nus-ibm,held_back,2,", "\nus-bad,failed,,,")

	d.ok("train bars.csv --model single --column close=open --set promote=always" + quick)
	st := must(store.Open(t.Context(), "metagate-data", store.Options{}))
	defer st.Close()
	if s := st.Snapshot(); must(s.Model("mine").Version(1)).Digest != must(s.Model("single").Version(1)).Digest {
		t.Error("the fleet's model is not the one that train makes")
	}
}

func TestAFleetsPatternNeedNotBeAShortestPath(t *testing.T) {
	d := newDesk(t)
	write("f.yaml", "models: [{name: <each>, data: '"+must(os.Getwd())+"//./<each>.csv'}]")
	d.exits(exitModelsFailed, "fleet train f.yaml --in-process --train-memory=1 -o csv", "\nbars,failed,")
}

func TestABadFleetFileIsRefusedWhole(t *testing.T) {
	d := newDesk(t)
	const one = "models: [{name: a, data: a.csv}]\n"
	for text, want := range map[string]string{
		"":                                        "f.yaml",
		"[1]":                                     "line 1: keys and values",
		"name: x":                                 "no models",
		one + "windows: 3":                        `line 2: unknown key "windows"`,
		one + one:                                 "line 2: models is set twice",
		one + "window: 2000":                      "from 1 to 1000",
		one + "timeout: 5":                        "line 2: a duration",
		one + "name: ../x":                        "the fleet's name",
		one + "defaults: {name: b}":               `unknown key "name"`,
		one + "defaults: {spec: {sead: 1}}":       "did you mean seed",
		one + "defaults: {spec: {cost_bps: -1}}":  "cost_bps",
		one + "defaults: {reader: {zone: UTC}}":   "time_zone",
		one + "defaults: {reader: {column: x}}":   "role=name",
		"models: [{name: a}]":                     "no data",
		"models: [{name: a, data: <each>.csv}]":   "both the name and the path",
		"models: [{name: <each>, data: a.csv}]":   "both the name and the path",
		"models: [&a {name: a, data: a.csv}, *a]": "listed twice",
		"models: [{name: a, data: 'mem://me:secret@b/a.csv'}]": "no credentials",
	} {
		write("f.yaml", text)
		d.exits(exitFailure, "fleet train f.yaml", want)
	}
	if _, err := os.Stat("metagate-data"); err == nil {
		t.Error("a store was made")
	}
	d.exits(exitUsage, "fleet status f", "temporal")
	d.exits(exitUsage, "worker --temporal=", "empty")
}
