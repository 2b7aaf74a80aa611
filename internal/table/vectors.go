package table

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	pb "github.com/metagate/metagate/api/metagate/v1"
)

// ReadVectors reads word vectors as GloVe and word2vec write them in text: a word
// and its numbers on each line, perhaps under a line with their count and length.
// They are always UTF-8, and a word keeps its first vector.
func ReadVectors(paths []string, o Options) (*pb.WordVectors, string, error) {
	r, err := newReader(Options{Stdin: o.Stdin})
	if err != nil {
		return nil, "", err
	}
	v := vectorReader{vectors: &pb.WordVectors{}, seen: map[string]bool{}}
	err = r.eachSource(paths, &v.account, func(src source) error {
		text, err := r.open(src)
		if err != nil {
			return err
		}
		return v.read(text)
	})
	if err != nil {
		return nil, "", err
	}
	return v.vectors, v.line(count(len(v.seen), "word vector") + " of " + count(int(v.vectors.Dimensions), "dimension")), nil
}

type vectorReader struct {
	account
	vectors *pb.WordVectors
	seen    map[string]bool
}

func (v *vectorReader) read(text stream) error {
	lines := bufio.NewScanner(text)
	lines.Buffer(nil, maxRecord)
	declared, found := -1, 0
	for line := 1; lines.Scan(); line++ {
		// Only ASCII separates: some words are other kinds of space.
		cells := bytes.FieldsFunc(lines.Bytes(), func(r rune) bool { return r == ' ' || r == '\t' })
		if len(cells) == 0 {
			continue
		}
		if line == 1 && len(cells) == 2 && strings.Trim(lines.Text(), "0123456789 ") == "" {
			declared, _ = strconv.Atoi(string(cells[0])) // Too large a count is wrong either way.
			continue
		}
		if err := v.add(cells); err != nil {
			return fmt.Errorf("line %d: %w", line, err)
		}
		found++
	}
	switch {
	case lines.Err() != nil:
		return lines.Err()
	case found == 0:
		return errors.New("the file has no word vectors")
	case declared >= 0 && declared != found:
		v.say("%d words where the first line declares %d", found, declared)
	}
	return nil
}

func (v *vectorReader) add(cells [][]byte) error {
	if v.vectors.Dimensions == 0 {
		v.vectors.Dimensions = int32(max(len(cells)-1, 1))
	}
	start := len(cells) - int(v.vectors.Dimensions)
	// A few of GloVe's words have spaces in them.
	if start < 1 || start > 1 && isNumber(cells[start-1]) {
		return fmt.Errorf("%s has %s, where words have %d", quote(cells[0]), count(len(cells)-1, "number"), v.vectors.Dimensions)
	}
	word := string(bytes.Join(cells[:start], []byte(" ")))
	if !utf8.ValidString(word) {
		return fmt.Errorf("%s is not UTF-8; vectors must be in text, not binary", quote(cells[0]))
	}
	if v.seen[word] {
		v.drop("repeated word", 1)
		return nil
	}
	for _, cell := range cells[start:] {
		value, err := strconv.ParseFloat(string(cell), 32)
		if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
			return fmt.Errorf("%s is not a finite number; vectors must be in text, not binary", quote(cell))
		}
		v.vectors.Values = append(v.vectors.Values, float32(value))
	}
	v.seen[word], v.vectors.Words = true, append(v.vectors.Words, word)
	return nil
}
