package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"go.yaml.in/yaml/v4"
	"google.golang.org/protobuf/encoding/protojson"

	pb "github.com/metagate/metagate/api/metagate/v1"
)

// overview says in a line what a version was trained on.
func overview(v *pb.Version) string {
	data := v.GetProfile().GetData()
	line := fmt.Sprintf("Trained on %s rows", count(data.GetRows()))
	if symbols := v.GetProfile().GetContract().GetSymbols(); len(symbols) == 1 {
		line += " of " + list(symbols)
	} else if len(symbols) > 1 {
		line += fmt.Sprintf(" of %s symbols", count(len(symbols)))
	}
	if data.GetStartTime() != nil {
		line += fmt.Sprintf(", %s to %s", date(data.GetStartTime()), date(data.GetEndTime()))
	}
	return line
}

// provenance is the last section of every kind of model's page.
func provenance(v *pb.Version, spec *pb.Spec) (section, error) {
	settings, err := asYAML(spec)
	if err != nil {
		return section{}, fmt.Errorf("writing the spec: %w", err)
	}
	return newSection("What exactly is this version?", "", identity(v), contract(v.GetProfile().GetContract(), spec),
		figure{Width: full, Title: "Spec", Code: settings,
			Reading: "Every setting, with the defaults filled in. The same spec and data give the same model."}), nil
}

func identity(v *pb.Version) figure {
	t, data := newTable(), v.GetProfile().GetData()
	t.fact("Stored", moment(v.GetCreateTime()))
	t.fact("Aliases", list(v.GetAliases()))
	if p := v.GetPromotion(); p.GetPromoted() {
		t.fact("Promoted because", p.GetReason())
	} else {
		t.fact("Not promoted because", p.GetReason())
	}
	if data.GetStartTime() != nil {
		t.fact("First row", moment(data.GetStartTime()))
		t.fact("Last row", moment(data.GetEndTime()))
	}
	t.fact("Data's fingerprint", data.GetFingerprint())
	t.fact("File's digest", v.GetDigest())
	return t.figure(half, "Version and data", "Times are in UTC. The fingerprint is the SHA-256 of the values that training read.")
}

func contract(c *pb.Contract, spec *pb.Spec) figure {
	t := newTable()
	switch {
	case c.GetLookback() == 0:
		t.fact("Columns", list(c.GetColumns()))
	case spec.GetKind() == pb.Kind_KIND_VOLATILITY && spec.GetTarget() != "":
		t.fact("Rows of each symbol", "at least "+count(c.GetLookback()))
		t.fact("Columns", list(append([]string{"time"}, c.GetColumns()...)))
	default:
		t.fact("Closed bars", "at least "+count(c.GetLookback()))
		t.fact("Columns", list(append([]string{"time", "close"}, c.GetColumns()...)))
		t.fact("Symbols", cmp.Or(list(c.GetSymbols()), "any"))
	}
	t.fact("Interval", duration(c.GetInterval()))
	t.fact("Last bar closed within", duration(c.GetMaxBarAge()))
	if c.GetOwnSide() {
		t.fact("Side", "from your own strategy")
	}
	if s := c.GetSession(); s != nil {
		t.fact("Session", fmt.Sprintf("%s to %s, %s", s.GetOpen(), s.GetClose(), s.GetZone()))
	}
	return t.figure(half, "Contract", "What a caller must send to get an answer.")
}

// asYAML writes a spec as a file that training would accept, a block for each setting.
func asYAML(spec *pb.Spec) (blocks []string, err error) {
	encoded, err := protojson.MarshalOptions{UseProtoNames: true}.Marshal(spec)
	if err != nil {
		return nil, err
	}
	var settings map[string]any
	if err := json.Unmarshal(encoded, &settings); err != nil {
		return nil, err
	}
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		block, err := yaml.Dump(map[string]any{key: settings[key]})
		if err != nil {
			return nil, err
		}
		blocks = append(blocks, string(block))
	}
	return blocks, nil
}
