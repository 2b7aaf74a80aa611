package access

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// tokens are kept by their hash, so that a look-up's time tells nothing.
type tokens map[[sha256.Size]byte]Caller

func hash(token string) [sha256.Size]byte { return sha256.Sum256([]byte(token)) }

func (g *Guard) readTokens() error {
	if g.opts.TokenFile == "" {
		return nil
	}
	text, err := readText(g.opts.TokenFile)
	if err != nil {
		return fmt.Errorf("reading tokens: %w", err)
	}
	read, present := tokens{}, map[[sha256.Size]byte]bool{}
	for i, line := range strings.Split(string(text), "\n") {
		words := strings.Fields(line)
		if comment := slices.IndexFunc(words, func(word string) bool { return word[0] == '#' }); comment >= 0 {
			words = words[:comment]
		}
		for _, word := range words {
			present[hash(word)] = true
		}
		if fault := read.add(words); fault != nil {
			err = cmp.Or(err, fmt.Errorf("%s, line %d: %w", g.opts.TokenFile, i+1, fault))
		}
	}
	// A slip in one line must neither lock callers out, nor keep in one whose token has been removed.
	if earlier := g.tokens.Load(); err != nil && earlier != nil {
		read = maps.Clone(*earlier)
		maps.DeleteFunc(read, func(sum [sha256.Size]byte, _ Caller) bool { return !present[sum] })
	}
	g.tokens.Store(&read)
	return err
}

// add takes the words of a line.
func (t tokens) add(words []string) error {
	if len(words) == 0 {
		return nil
	}
	if len(words) != 3 || len(words[2]) < 16 {
		return errors.New("want a name, roles, and a token of at least 16 characters")
	}
	caller := Caller{Name: actorName(words[0])}
	for name := range strings.SplitSeq(words[1], ",") {
		i := slices.Index(roleNames, name)
		if i < 0 {
			return fmt.Errorf("each role must be %v", Any)
		}
		caller.Roles |= 1 << i
	}
	if _, taken := t[hash(words[2])]; taken {
		return errors.New("an earlier line has the same token")
	}
	t[hash(words[2])] = caller
	return nil
}
