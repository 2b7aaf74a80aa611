package engine

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	pb "github.com/metagate/metagate/api/metagate/v1"
)

// ShouldPromote says whether a new version becomes production, and why. Live is the
// version that is production now, or nil, and pinned is whether a person put it there.
func ShouldPromote(mode pb.Promote, candidate, live *pb.Profile, pinned bool) (bool, string) {
	switch {
	case mode == pb.Promote_PROMOTE_ALWAYS:
		return true, "the spec says always to promote"
	case mode == pb.Promote_PROMOTE_NEVER:
		return false, "the spec says never to promote"
	case candidate.GetObjection() != "":
		return false, candidate.GetObjection()
	case pinned:
		return false, "a person has pinned production; unpin it to let training move it"
	}
	if live != nil {
		if candidate.GetData().GetEndTime().AsTime().Before(live.GetData().GetEndTime().AsTime()) {
			return false, "its data ends before the live version's"
		}
		if change := breaks(candidate, live); change != "" {
			return false, "it could fail today's callers: " + change
		}
	}
	return true, "it earned it out of sample"
}

// breaks returns the first way in which a request that suits the live version might
// not suit the candidate, or nothing.
func breaks(candidate, live *pb.Profile) string {
	next, now := candidate.GetContract(), live.GetContract()
	switch {
	case candidate.GetKind() != live.GetKind():
		return fmt.Sprintf("it is of %v, not %v", candidate.GetKind(), live.GetKind())
	case next.GetLookback() > now.GetLookback():
		return fmt.Sprintf("it needs %d bars, not %d", next.GetLookback(), now.GetLookback())
	case !proto.Equal(next.GetInterval(), now.GetInterval()):
		return fmt.Sprintf("it needs bars of %v, not %v", next.GetInterval().AsDuration(), now.GetInterval().AsDuration())
	case next.GetRows() != now.GetRows():
		return "one of the two reads rows, and the other bars"
	case next.GetOwnSide() && !now.GetOwnSide():
		return "it needs the caller's side"
	case next.GetHeadlines() && !now.GetHeadlines():
		return "it needs headlines"
	case len(next.GetSymbols()) > 0 && len(now.GetSymbols()) == 0:
		return "it answers only for the symbols that it was trained on"
	}
	// A pool loses a symbol now and then, as one is delisted; losing all is a mix-up.
	kept := func(symbol string) bool { return slices.Contains(next.GetSymbols(), symbol) }
	if len(next.GetSymbols()) > 0 && !slices.ContainsFunc(now.GetSymbols(), kept) {
		return fmt.Sprintf("it does not know the symbol %q, or any other of the live version's", now.GetSymbols()[0])
	}
	for _, name := range next.GetColumns() {
		if !slices.Contains(now.GetColumns(), name) {
			return fmt.Sprintf("it needs the column %q", name)
		}
	}
	return ""
}
