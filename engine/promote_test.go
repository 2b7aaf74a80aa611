package engine

import (
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	pb "github.com/metagate/metagate/api/metagate/v1"
)

func TestThePromotionRule(t *testing.T) {
	live := example().Profile
	if promoted, why := ShouldPromote(pb.Promote_PROMOTE_EARNED, live, live, false); !promoted {
		t.Fatal(why)
	}
	for want, change := range map[string]func(*pb.Profile){
		"no edge":         func(p *pb.Profile) { p.Objection = "it shows no edge" },
		"ends before":     func(p *pb.Profile) { p.Data.EndTime.Seconds-- },
		"needs 999 bars":  func(p *pb.Profile) { p.Contract.Lookback = 999 },
		"bars of 1s":      func(p *pb.Profile) { p.Contract.Interval.Seconds = 1 },
		`column "x"`:      func(p *pb.Profile) { p.Contract.Columns = append(p.Contract.Columns, "x") },
		"reads rows":      func(p *pb.Profile) { p.Contract.Rows = true },
		"caller's side":   func(p *pb.Profile) { p.Contract.OwnSide = true },
		`symbol "SIM"`:    func(p *pb.Profile) { p.Contract.Symbols = []string{"OTHER"} },
		"of KIND_FACTOR,": func(p *pb.Profile) { p.Kind = pb.Kind_KIND_FACTOR },
	} {
		candidate := proto.CloneOf(live)
		change(candidate)
		if promoted, why := ShouldPromote(pb.Promote_PROMOTE_EARNED, candidate, live, false); promoted || !strings.Contains(why, want) {
			t.Errorf("got %v, %q; want a refusal with %q", promoted, why, want)
		}
		if promoted, _ := ShouldPromote(pb.Promote_PROMOTE_ALWAYS, candidate, live, true); !promoted {
			t.Error("always does not override")
		}
	}
	pinned, _ := ShouldPromote(pb.Promote_PROMOTE_EARNED, live, live, true)
	never, _ := ShouldPromote(pb.Promote_PROMOTE_NEVER, live, nil, false)
	if pinned || never {
		t.Error("a pin and never should each hold a version back")
	}
}
