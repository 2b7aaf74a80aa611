package client

import (
	"reflect"

	pb "github.com/metagate/metagate/api/metagate/v1"
)

// The API's tables are messages whose slices are columns. Reflection cuts any of
// them into rows without copying a value.

// Slice returns bars lo to hi-1 of b, which share its memory.
func Slice(b *pb.Bars, lo, hi int) *pb.Bars { return slice(b, lo, hi) }

// slice returns rows lo to hi-1 of a table, or as many of them as each column has.
func slice[T any](table *T, lo, hi int) *T {
	part := new(T)
	to := reflect.ValueOf(part).Elem()
	for field, v := range reflect.ValueOf(table).Elem().Fields() {
		if !field.IsExported() {
			continue
		}
		if named, ok := v.Interface().([]*pb.Column); ok {
			parts := make([]*pb.Column, len(named))
			for i, c := range named {
				parts[i] = slice(c, lo, hi)
			}
			v = reflect.ValueOf(parts)
		} else if v.Kind() == reflect.Slice {
			end := min(hi, v.Len())
			v = v.Slice3(min(lo, end), end, end)
		}
		to.FieldByIndex(field.Index).Set(v)
	}
	return part
}

// length returns that of a table's longest column.
func length[T any](table *T) (rows int) {
	for field, v := range reflect.ValueOf(table).Elem().Fields() {
		if !field.IsExported() {
			continue
		}
		if named, ok := v.Interface().([]*pb.Column); ok {
			for _, c := range named {
				rows = max(rows, length(c))
			}
		} else if v.Kind() == reflect.Slice {
			rows = max(rows, v.Len())
		}
	}
	return rows
}
