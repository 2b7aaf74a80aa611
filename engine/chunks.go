package engine

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	pb "github.com/metagate/metagate/api/metagate/v1"
)

// withColumns is a table that has named columns.
type withColumns interface{ GetColumns() []*pb.Column }

// appendRows appends the rows of part to a table of the same type. Both must have
// the same columns, in any order, or rows would slip out of line.
func appendRows(table, part proto.Message) error {
	have, next := lengths(table), lengths(part)
	if len(next) == 0 {
		return nil
	}
	if a, b := slices.Sorted(maps.Keys(have)), slices.Sorted(maps.Keys(next)); len(a) > 0 && !slices.Equal(a, b) {
		return fmt.Errorf("one part has the columns %q, and a later one %q", a, b)
	}
	if _, vectors := table.(*pb.WordVectors); !vectors && (ragged(have) || ragged(next)) {
		return errors.New("a part has columns of different lengths")
	}
	proto.Merge(table, part)

	// That has listed part's named columns after the table's: fold them in.
	named, ok := table.(withColumns)
	if !ok {
		return nil
	}
	columns, kept := named.GetColumns(), 0
	for _, c := range columns {
		if i := slices.IndexFunc(columns[:kept], func(k *pb.Column) bool { return k.GetName() == c.GetName() }); i >= 0 {
			proto.Merge(columns[i], c)
		} else {
			columns[kept] = c
			kept++
		}
	}
	message := table.ProtoReflect()
	message.Mutable(message.Descriptor().Fields().ByName("columns")).List().Truncate(kept)
	return nil
}

// lengths returns the length of each column of a table that has any values.
func lengths(table proto.Message) map[string]int {
	found := map[string]int{}
	table.ProtoReflect().Range(func(field protoreflect.FieldDescriptor, v protoreflect.Value) bool {
		if field.IsList() && field.Message() == nil {
			found[string(field.Name())] = v.List().Len()
		}
		return true
	})
	if named, ok := table.(withColumns); ok {
		for _, c := range named.GetColumns() {
			if n := len(c.GetNumbers()) + len(c.GetTexts()); n > 0 {
				found["columns."+c.GetName()] += n
			}
		}
	}
	return found
}

func ragged(lengths map[string]int) bool {
	return len(slices.Compact(slices.Sorted(maps.Values(lengths)))) > 1
}
