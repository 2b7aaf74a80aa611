package table

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// tableSuffixes are the endings, before any ".gz", of the files taken from a folder.
var tableSuffixes = []string{".csv", ".tsv", ".txt", ".dat", ".parquet", ".pq"}

var errEncoding = errors.New("the text is not UTF-8; name its encoding, as in --encoding latin1")

// A source is the bytes of one file, which can be read more than once.
type source struct {
	*io.SectionReader
	name string
}

// eachSource calls read on every file that the paths name, and puts the file's
// name before an error.
func (r *reader) eachSource(paths []string, acc *account, read func(source) error) error {
	if len(paths) == 0 {
		return errors.New("no file to read")
	}
	for _, path := range paths {
		files, err := filesAt(path, acc)
		if err != nil {
			return err
		}
		for _, file := range files {
			if err := r.withSource(file, read); err != nil {
				return err
			}
		}
	}
	return nil
}

// filesAt returns the path itself or, for a folder, the tables in and below it.
func filesAt(path string, acc *account) ([]string, error) {
	if info, err := os.Stat(path); path == "-" || err != nil || !info.IsDir() {
		return []string{path}, nil //nolint:nilerr // Opening the file reports the error.
	}
	var files []string
	err := fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		switch hidden := name != "." && strings.HasPrefix(filepath.Base(name), "."); {
		case err != nil:
			return fmt.Errorf("%s: %w", path, err)
		case hidden && entry.IsDir():
			return fs.SkipDir
		case hidden || entry.IsDir():
		case slices.Contains(tableSuffixes, filepath.Ext(strings.TrimSuffix(strings.ToLower(name), ".gz"))):
			files = append(files, filepath.Join(path, name))
		default:
			acc.drop("non-table file", 1)
		}
		return nil
	})
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("%s: no file in the folder ends in one of %v", path, tableSuffixes)
	}
	return files, err
}

func (r *reader) withSource(path string, read func(source) error) error {
	src, stream := source{name: "standard input"}, r.Stdin
	if path != "-" || stream == nil {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		src.name, stream = path, file
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			src.SectionReader = io.NewSectionReader(file, 0, info.Size())
		}
	}
	if src.SectionReader == nil { // A pipe can be read only once.
		data, err := io.ReadAll(stream)
		if err != nil {
			return fmt.Errorf("%s: %w", src.name, err)
		}
		src.SectionReader = io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
	}
	if err := read(src); err != nil {
		return fmt.Errorf("%s: %w", src.name, err)
	}
	return nil
}

// A stream is the text of a source, from its start.
type stream struct {
	io.Reader
	// progress is the share of the source that has been read.
	progress func() float64
}

func (r *reader) open(src source) (stream, error) {
	section := io.NewSectionReader(src, 0, src.Size())
	buffered := bufio.NewReaderSize(section, 64<<10)
	magic, _ := buffered.Peek(4) // A failure comes back on the next read.
	var raw io.Reader = buffered
	switch {
	case string(magic) == "PAR1":
		return openParquet(src)
	case string(magic) == "PK\x03\x04":
		return stream{}, errors.New("this is a zip archive or a workbook; unpack it, or save it as CSV")
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		var err error
		if raw, err = gzip.NewReader(buffered); err != nil {
			return stream{}, err
		}
	}
	return stream{transform.NewReader(raw, unicode.BOMOverride(r.charset.NewDecoder())), func() float64 {
		at, _ := section.Seek(0, io.SeekCurrent) // Asking for the position cannot fail.
		return float64(at) / float64(src.Size())
	}}, nil
}
