//go:build integration

package integration

import (
	"os"
	"path/filepath"
	"testing"
)

func TestComposeMountsFilesThatExistAndPublishesOnlyOnLoopback(t *testing.T) {
	t.Parallel()
	project := parse[struct {
		Secrets  map[string]struct{ File string }
		Services map[string]struct {
			Volumes []struct{ Type, Source string }
			Ports   []struct {
				Host string `yaml:"host_ip"`
			}
		}
	}](t, must(run(nil, "docker-compose", "--file", "../deploy/compose/compose.yaml", "config"))(t))
	if len(project.Services) != 3 {
		t.Errorf("the services are %v", project.Services)
	}
	for _, s := range project.Secrets {
		must(os.Stat(secret(filepath.Base(s.File))))(t)
	}
	for name, service := range project.Services {
		for _, volume := range service.Volumes {
			if volume.Type == "bind" {
				must(os.Stat(volume.Source))(t)
			}
		}
		for _, port := range service.Ports {
			if port.Host != "127.0.0.1" {
				t.Errorf("%s publishes a port on %q", name, port.Host)
			}
		}
	}
}
