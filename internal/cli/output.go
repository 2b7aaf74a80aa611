package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/google/renameio/v2/maybe"
	"github.com/spf13/cobra"
	"golang.org/x/term"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// A format is the value of --output.
type format string

const (
	asText format = "text"
	asCSV  format = "csv"
	asJSON format = "json"
)

func (f *format) String() string { return string(*f) }
func (f *format) Type() string   { return "format" }

func (f *format) Set(s string) error {
	if *f = format(s); !slices.Contains([]format{asText, asCSV, asJSON}, *f) {
		return errors.New("it must be text, csv or json")
	}
	return nil
}

func (a *app) outputFlag(cmd *cobra.Command) {
	cmd.Flags().VarP(&a.format, "output", "o", "text, csv or json")
	formats := cobra.FixedCompletions([]string{"text", "csv", "json"}, cobra.ShellCompDirectiveNoFileComp)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("output", formats))
}

// A result is what a command prints, in each format.
type result struct {
	message proto.Message // as JSON
	sheet   *sheet        // as CSV
	lines   []string      // as text; without any, the sheet is
}

func (a *app) print(r result) error {
	switch {
	case a.format == asJSON:
		return writeJSON(a.stdout, r.message)
	case a.format == asCSV:
		return r.sheet.writeCSV(a.stdout)
	case r.lines == nil:
		return writeLines(a.stdout, r.sheet.lines()...)
	}
	return writeLines(a.stdout, r.lines...)
}

// line is the text of a result that takes one line.
func line(format string, args ...any) []string { return []string{fmt.Sprintf(format, args...)} }

// note tells the user something on standard error.
func (a *app) note(format string, args ...any) {
	_ = writeLines(a.stderr, fmt.Sprintf(format, args...))
}

// writeLines is the way of all text to a person, so that none can steer a terminal.
func writeLines(w io.Writer, lines ...string) error {
	for _, line := range lines {
		if _, err := fmt.Fprintln(w, printable(line)); err != nil {
			return err
		}
	}
	return nil
}

// printable escapes control and formatting characters as Go does.
func printable(s string) string {
	var b strings.Builder
	for _, r := range s {
		if unicode.IsGraphic(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}

func isTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

func writeJSON(w io.Writer, m proto.Message) error {
	text, err := protojson.MarshalOptions{UseProtoNames: true, EmitDefaultValues: true}.Marshal(m)
	if err != nil {
		return err
	}
	var line bytes.Buffer
	if err := json.Compact(&line, text); err != nil { // protojson varies its spacing on purpose
		return err
	}
	line.WriteByte('\n')
	_, err = line.WriteTo(w)
	return err
}

// checkOutput reports, before the work is done, why a file should not be written.
func checkOutput(path string, inputs ...string) error {
	existing, err := os.Stat(path)
	if err != nil {
		_, err = os.Stat(filepath.Dir(path))
		return err
	}
	if !existing.Mode().IsRegular() {
		return usageError("%s is not a plain file", path)
	}
	for _, input := range inputs {
		if info, err := os.Stat(input); err == nil && os.SameFile(info, existing) {
			return usageError("%s is an input, and would be overwritten", path)
		}
	}
	return nil
}

// writeFile writes a file whole or not at all.
func writeFile(path string, write func(io.Writer) error) error {
	var content bytes.Buffer
	if err := write(&content); err != nil {
		return err
	}
	return maybe.WriteFile(path, content.Bytes(), 0o666)
}

// shortName returns a value's name without its enum's, as in no_edge.
func shortName(enum protoreflect.EnumDescriptor, name string) string {
	prefix := strings.TrimSuffix(string(enum.Values().Get(0).Name()), "UNSPECIFIED")
	return strings.ToLower(strings.TrimPrefix(name, prefix))
}

// words returns an enum's value for people, as in "no edge". Unspecified is nothing.
func words(e protoreflect.Enum) string {
	if e.Number() == 0 {
		return ""
	}
	return strings.ReplaceAll(shortName(e.Descriptor(), fmt.Sprint(e)), "_", " ")
}

// count writes n things: "1 trade", "2 trades".
func count(n int, thing string) string {
	if n != 1 {
		thing += "s"
	}
	return fmt.Sprintf("%d %s", n, thing)
}

// some lists the first few names.
func some(names []string) string {
	const most = 10
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// wrap breaks a paragraph into lines. The first starts with lead, and the rest as far in.
func wrap(lead, text string) (lines []string) {
	const width = 96
	line, indent := lead, strings.Repeat(" ", len(lead))
	for word := range strings.FieldsSeq(text) {
		if len(line)+len(word) > width && len(line) > len(lead) {
			lines, line = append(lines, strings.TrimRight(line, " ")), indent
		}
		line += word + " "
	}
	return append(lines, strings.TrimRight(line, " "))
}
