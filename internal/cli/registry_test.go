package cli

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	pb "github.com/metagate/metagate/api/metagate/v1"
)

func TestTheLifeOfAModel(t *testing.T) {
	d := newDesk(t)
	for range 4 {
		d.ok("train bars.csv -m m --set promote=always --require-promotion"+quick, "is now live")
	}
	if rows := d.rows("versions -m m", "version,verdict,aliases"); len(rows) != 4 || rows[0]["aliases"] != "production latest" {
		t.Error(rows)
	}
	d.ok("rollback -m m --from 4", "production of m is version 3", "is pinned")
	d.exits(exitFailure, "rollback -m m --from 4", "version 3, not 4")
	d.ok("train bars.csv -m m"+quick, "Version 3 stays live")
	d.ok("unpin -m m", "not pinned")
	d.ok("promote -m m --version 1 --alias shadow", "shadow of m is version 1")
	d.exits(exitFailure, "delete -m m --version 1", "shadow")
	d.ok("unalias -m m --alias shadow")
	d.ok("delete -m m --version 1", "Deleted 1 version of m: 1.")
	d.ok("prune -m m --keep 1", "Deleted 1 version of m: 4.") // 2 is the way back from 3
	d.ok("prune -m m --keep 1", "nothing to delete")

	d.ok("halt -m m --symbol A,B --reason feed", "Halted m for A, B")
	d.ok("filter bars.csv -m m --symbol A", "Refused: halted")
	d.exits(exitUsage, "resume -m m --symbol=", "empty")
	d.ok("resume -m m --symbol A", "Still halted: B")
	if rows := d.rows("models", "model,versions,latest,production"); rows[0]["production"] != "3" || rows[0]["halted_symbols"] != "B" {
		t.Error(rows)
	}
	d.ok("resume -m m --all", "Still halted: none")
	d.ok("history -m m", "feed")

	d.ok("copy -m m --to other", "Version 3 of m is version 1 in other.")
	d.ok("verify --store other", "sound")
	d.exits(exitFailure, "verify --store "+t.TempDir(), "is empty")
	file := must(filepath.Glob("other/files/*"))[0]
	check(os.Remove(file))
	write(file, "damaged")
	d.exits(exitFailure, "verify --store other", "1 fault")
	d.exits(exitFailure, "predict bars.csv -m m --store other", "damaged")
}

func TestResumeSaysWhatItLifted(t *testing.T) {
	d := newDesk(t)
	d.ok("train bars.csv -m m" + quick)
	d.ok("halt -m m --symbol A,B,C")
	d.exits(exitFailure, "resume -m m --symbol a", "Nothing was resumed. Still halted: A, B, C.", `no halt of ["a"]`)
	d.exits(exitFailure, "resume -m m --symbol A,b", "Resumed m for A. Still halted: B, C.", `no halt of ["b"]`)
	d.ok("halt -m m")
	d.ok("resume -m m --reason calmer", "Resumed m. Still halted: B, C.")
	d.exits(exitFailure, "resume -m m", "Nothing was resumed.", "only by symbol")
	d.exits(exitFailure, "resume -m m --all --symbol B", "not both")
	d.ok("resume -m m --all", "Resumed m for B, C. Still halted: none.")
	d.ok("resume -m m", "Nothing was resumed.")
	d.ok("history -m m", "calmer")
}

func TestListingsReadEveryPage(t *testing.T) {
	all := must(allPages(func(token string) (*pb.ListModelsResponse, error) {
		page := &pb.ListModelsResponse{Models: []*pb.Model{{Name: strconv.Itoa(len(token))}}}
		if len(token) < 2 {
			page.NextPageToken = token + "x"
		}
		return page, nil
	}))
	if len(all.GetModels()) != 3 || all.GetModels()[2].GetName() != "2" || all.GetNextPageToken() != "" {
		t.Error(all)
	}
}
