// Command openapi is a protoc plugin, run by buf, that describes the server's
// HTTP/JSON interface in openapi.json, from the proto files and their comments.
package main

import (
	"encoding/json"
	"fmt"
	"strings"

	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/pluginpb"
)

type object = map[string]any

func main() {
	protogen.Options{}.Run(func(plugin *protogen.Plugin) error {
		plugin.SupportedFeatures = uint64(pluginpb.CodeGeneratorResponse_FEATURE_PROTO3_OPTIONAL)
		out := json.NewEncoder(plugin.NewGeneratedFile("openapi.json", ""))
		out.SetIndent("", "  ")
		out.SetEscapeHTML(false)
		return out.Encode(document(plugin.Files))
	})
}

func document(files []*protogen.File) object {
	paths, schemas := object{}, object{}
	for _, file := range files {
		if !file.Generate {
			continue
		}
		for _, service := range file.Services {
			for _, method := range service.Methods {
				paths[fmt.Sprintf("/%s/%s", service.Desc.FullName(), method.Desc.Name())] = object{"post": operation(method)}
			}
		}
		define(schemas, file.Messages, file.Enums)
	}
	return object{
		"openapi": "3.1.0",
		"info": object{"title": "Metagate", "version": "v1", "description": "Every RPC as HTTP/JSON. A streaming method takes a " +
			"series of messages and returns one on each line; an error after the first is a last line, {\"error\": Error}."},
		"paths":    paths,
		"security": []object{{}, {"token": []string{}}},
		"components": object{
			"schemas":         schemas,
			"securitySchemes": object{"token": object{"type": "http", "scheme": "bearer"}},
		},
	}
}

func operation(method *protogen.Method) object {
	const single = "application/json"
	content := func(mediaType string, message protoreflect.Name) object {
		return object{mediaType: object{"schema": reference(message)}}
	}
	responseType := single
	if method.Desc.IsStreamingServer() {
		responseType = "application/x-ndjson"
	}
	return object{
		"operationId": method.Desc.Name(),
		"tags":        []protoreflect.Name{method.Parent.Desc.Name()},
		"description": text(method.Comments),
		"requestBody": object{"required": true, "content": content(single, method.Input.Desc.Name())},
		"responses": object{
			"200":     object{"description": text(method.Output.Comments), "content": content(responseType, method.Output.Desc.Name())},
			"default": object{"description": "The call failed.", "content": content(single, "Error")},
		},
	}
}

// define adds messages and enums to schemas, with those nested in them.
func define(schemas object, messages []*protogen.Message, enums []*protogen.Enum) {
	for _, enum := range enums {
		var names []protoreflect.Name
		description := text(enum.Comments) + "\n"
		for _, value := range enum.Values {
			names = append(names, value.Desc.Name())
			description += fmt.Sprintf("\n- `%s`: %s", value.Desc.Name(), text(value.Comments))
		}
		schemas[string(enum.Desc.Name())] = object{"type": "string", "enum": names, "description": description}
	}
	for _, message := range messages {
		if message.Desc.IsMapEntry() {
			continue
		}
		properties := object{}
		for _, field := range message.Fields {
			property := schema(field.Desc)
			if field.Desc.IsList() {
				property = object{"type": "array", "items": property}
			}
			property["description"] = text(field.Comments)
			properties[string(field.Desc.Name())] = property
		}
		schemas[string(message.Desc.Name())] = object{"type": "object", "description": text(message.Comments), "properties": properties}
		define(schemas, message.Messages, message.Enums)
	}
}

// schema describes one value of a field, as protobuf's JSON mapping writes it.
func schema(field protoreflect.FieldDescriptor) object {
	switch field.Kind() {
	case protoreflect.MessageKind:
		switch {
		case field.IsMap():
			return object{"type": "object", "additionalProperties": schema(field.MapValue())}
		case field.Message().FullName() == "google.protobuf.Timestamp":
			return object{"type": "string", "format": "date-time"}
		case field.Message().FullName() == "google.protobuf.Duration":
			return object{"type": "string", "pattern": `^-?[0-9]+(\.[0-9]+)?s$`}
		}
		return reference(field.Message().Name())
	case protoreflect.EnumKind:
		return reference(field.Enum().Name())
	case protoreflect.BoolKind:
		return object{"type": "boolean"}
	case protoreflect.StringKind, protoreflect.BytesKind:
		return object{"type": "string"}
	case protoreflect.DoubleKind, protoreflect.FloatKind:
		return object{"type": []string{"number", "string"}, "format": field.Kind().String(), "pattern": "^(NaN|-?Infinity)$"}
	}
	if strings.HasSuffix(field.Kind().String(), "64") {
		return object{"type": []string{"string", "integer"}, "format": "int64"}
	}
	return object{"type": "integer", "format": "int32"}
}

func reference(name protoreflect.Name) object {
	return object{"$ref": "#/components/schemas/" + string(name)}
}

func text(comments protogen.CommentSet) string {
	return strings.Join(strings.Fields(string(comments.Leading)), " ")
}
