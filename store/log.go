package store

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"slices"
	"strconv"
	"sync"
	"time"
)

const (
	format = 1

	filesDir       = "files"
	logDir         = "log"
	checkpointsDir = "checkpoints"

	groupSize = 1000 // entries in a folder of the log: one page of a bucket's listing
	readAhead = 32   // entries read at once
)

func fileKey(name string) string      { return filesDir + "/" + name }
func groupKey(group uint64) string    { return fmt.Sprintf("%s/%09d", logDir, group) }
func entryKey(seq uint64) string      { return fmt.Sprintf("%s/%012d", groupKey(seq/groupSize), seq) }
func checkpointKey(seq uint64) string { return fmt.Sprintf("%s/%012d", checkpointsDir, seq) }

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// seal frames the body of an entry or checkpoint. Every format, present or future, starts with the same two lines:
// the SHA-256 of all that follows, then "metagate" and the format number.
func seal(body []byte) []byte {
	rest := append(fmt.Appendf(nil, "metagate %d\n", format), body...)
	return slices.Concat([]byte(digest(rest)+"\n"), rest)
}

// unseal returns the body and checksum of the object at key.
func unseal(key string, data []byte) (body []byte, sum string, err error) {
	first, rest, _ := bytes.Cut(data, []byte("\n"))
	if sum = digest(rest); sum != string(first) {
		return nil, "", damaged(key, "does not match its checksum")
	}
	header, body, _ := bytes.Cut(rest, []byte("\n"))
	var found int
	if _, err := fmt.Sscanf(string(header), "metagate %d", &found); err != nil || found < 1 {
		return nil, "", damaged(key, "has no format number")
	}
	if found > format {
		return nil, "", fmt.Errorf("%w: %s has format %d, and this release reads up to %d", ErrNewerFormat, key, found, format)
	}
	return body, sum, nil
}

// An entry is one commit.
type entry struct {
	Seq      uint64            `json:"seq"`
	Previous string            `json:"previous"` // the checksum of the entry before
	ID       string            `json:"id"`       // random, so that no two writers make the same bytes
	Time     time.Time         `json:"time"`
	Actor    string            `json:"actor"`
	Prior    map[string]uint64 `json:"prior"` // for each model touched, the entry that touched it before, or 0
	Events   []Event           `json:"events"`

	sum string
}

func (e *entry) encode() ([]byte, error) {
	body, err := json.Marshal(e)
	return seal(append(body, '\n')), err
}

func decodeEntry(seq uint64, data []byte) (*entry, error) {
	key := entryKey(seq)
	body, sum, err := unseal(key, data)
	if err != nil {
		return nil, err
	}
	e := &entry{sum: sum}
	if err := json.Unmarshal(body, e); err != nil {
		return nil, damaged(key, "cannot be decoded: "+err.Error())
	}
	if e.Seq != seq {
		return nil, damaged(key, fmt.Sprint("holds entry ", e.Seq))
	}
	for _, prior := range e.Prior {
		if prior >= seq {
			return nil, damaged(key, fmt.Sprint("claims to follow entry ", prior))
		}
	}
	return e, nil
}

// readEntry returns an entry, or fs.ErrNotExist.
func readEntry(ctx context.Context, objects objects, seq uint64) (*entry, error) {
	data, err := objects.read(ctx, entryKey(seq))
	if err != nil {
		return nil, err
	}
	return decodeEntry(seq, data)
}

// requireEntry returns an entry that is known to have been written.
func requireEntry(ctx context.Context, objects objects, seq uint64) (*entry, error) {
	e, err := readEntry(ctx, objects, seq)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, missing(entryKey(seq))
	}
	return e, err
}

// readEntries yields each of the entries from first to last, or the error in its place.
func readEntries(ctx context.Context, objects objects, first, last uint64) iter.Seq2[*entry, error] {
	return func(yield func(*entry, error) bool) {
		for ; first <= last; first += readAhead {
			n := min(readAhead, last-first+1)
			entries, errs := make([]*entry, n), make([]error, n)
			var reads sync.WaitGroup
			for i := range n {
				reads.Go(func() { entries[i], errs[i] = requireEntry(ctx, objects, first+i) })
			}
			reads.Wait()
			for i, e := range entries {
				if !yield(e, errs[i]) {
					return
				}
			}
		}
	}
}

// lastEntry returns the highest number in the log, or 0 if it is empty.
func lastEntry(ctx context.Context, objects objects) (uint64, error) {
	groups, err := listNumbers(ctx, objects, logDir)
	if err != nil {
		return 0, err
	}
	for _, group := range slices.Backward(groups) {
		seqs, err := listNumbers(ctx, objects, groupKey(group))
		if err != nil {
			return 0, err
		}
		if len(seqs) > 0 { // A crash can leave a new group empty.
			return seqs[len(seqs)-1], nil
		}
	}
	return 0, nil
}

// listNumbers returns the names in dir that are numbers, in order. File managers and editors leave other names.
func listNumbers(ctx context.Context, objects objects, dir string) ([]uint64, error) {
	names, err := objects.list(ctx, dir)
	var numbers []uint64
	for _, name := range names {
		if n, err := strconv.ParseUint(name, 10, 63); err == nil {
			numbers = append(numbers, n)
		}
	}
	slices.Sort(numbers)
	return numbers, err
}
