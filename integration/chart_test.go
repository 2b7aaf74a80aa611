//go:build integration

package integration

import (
	"maps"
	"net"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/metagate/metagate/internal/testserver"
)

var chart = []string{"../deploy/helm", "--namespace=trading", "--values=testdata/values.yaml"}

func render(flags ...string) (string, error) {
	return run(nil, "helm", slices.Concat([]string{"template", "gate"}, chart, flags)...)
}

// startCluster starts a Kubernetes API server with no nodes, and returns kubectl for it.
func startCluster(t *testing.T) (kubectl func(args ...string) (string, error)) {
	dir, etcd, peer := t.TempDir(), "http://"+testserver.FreeAddress(t), "http://"+testserver.FreeAddress(t)
	testserver.Start(t, etcd+"/health", nil, "etcd", "--data-dir="+filepath.Join(dir, "etcd"), "--unsafe-no-fsync",
		"--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer)

	address, certificate, key := testserver.FreeAddress(t), secret("tls.crt"), secret("tls.key")
	host, port, err := net.SplitHostPort(address)
	check(t, err)
	testserver.Start(t, "https://"+address+"/readyz", nil, "kube-apiserver", "--etcd-servers="+etcd,
		"--bind-address="+host, "--advertise-address="+host, "--secure-port="+port, "--endpoint-reconciler-type=none",
		"--tls-cert-file="+certificate, "--tls-private-key-file="+key, "--service-cluster-ip-range=10.0.0.0/24",
		"--service-account-key-file="+certificate, "--service-account-signing-key-file="+key, "--service-account-issuer=test",
		"--authorization-mode=RBAC", "--token-auth-file="+write(t, dir, "tokens.csv", token(t, "admin")+",test,test,system:masters"))

	common := []string{
		"--kubeconfig=" + write(t, dir, "kubeconfig", ""), "--cache-dir=" + dir, "--namespace=trading", "--warnings-as-errors",
		"--server=https://" + address, "--certificate-authority=" + certificate, "--token=" + token(t, "admin"),
	}
	return func(args ...string) (string, error) { return run(nil, "kubectl", slices.Concat(common, args)...) }
}

func TestFleetChartPassesLintAndADryRunInARestrictedNamespace(t *testing.T) {
	t.Parallel()
	must(run(nil, "helm", append([]string{"lint", "--strict"}, chart...)...))(t)
	kubectl := startCluster(t)
	must(kubectl("create", "--filename=testdata/cluster.yaml"))(t)
	eventually(t, func() error { // A new type is served a moment after it is made.
		_, err := kubectl("get", "servicemonitors,prometheusrules")
		return err
	})
	dryRun := func(manifest string) error {
		_, err := kubectl("apply", "--dry-run=server", "--validate=strict", "--filename="+write(t, t.TempDir(), "chart.yaml", manifest))
		return err
	}

	whole := must(render())(t)
	check(t, dryRun(whole))
	plain := must(render("--set=insecure=true,serving.autoscaling.enabled=false,worker.temporal.address=,storeSecret=,env=null"))(t)
	check(t, dryRun(plain))
	if err := dryRun(strings.ReplaceAll(whole, "drop: [ALL]", "")); err == nil || !strings.Contains(err.Error(), "PodSecurity") {
		t.Errorf("pods that keep their capabilities gave %v", err)
	}
}

func TestFleetChartRefusesUnsafeValues(t *testing.T) {
	t.Parallel()
	for name, value := range map[string]string{"image": "", "store": "folder", "tlsSecret": "", "tokensSecret": ""} {
		if _, err := render("--set=" + name + "=" + value); err == nil || !strings.Contains(err.Error(), "): "+name+" ") {
			t.Errorf("%s=%s gave %v", name, value, err)
		}
	}
}

func TestFleetChartHoldsRealFlagsAndTheSharedMonitoringFiles(t *testing.T) {
	t.Parallel()
	type object struct {
		Kind string
		Data map[string]string
		Spec struct {
			Groups   any
			Template struct {
				Spec struct{ Containers []struct{ Args []string } }
			}
		}
	}
	kinds, commands := map[string]object{}, 0
	for document := range strings.SplitSeq(must(render())(t), "\n---\n") {
		o := parse[object](t, document)
		kinds[o.Kind] = o
		for _, container := range o.Spec.Template.Spec.Containers {
			must(run(nil, metagate, append(container.Args, "--help")...))(t) // which parses the flags first
			commands++
		}
	}
	if commands != 3 {
		t.Errorf("%d commands in %v", commands, slices.Sorted(maps.Keys(kinds)))
	}
	if !reflect.DeepEqual(kinds["PrometheusRule"].Spec.Groups, parse[map[string]any](t, read(t, alertsFile))["groups"]) {
		t.Error("the chart's rules are not those of", alertsFile)
	}
	if strings.TrimSpace(kinds["ConfigMap"].Data["metagate.json"]) != strings.TrimSpace(read(t, dashboardFile)) {
		t.Error("the chart's dashboard is not", dashboardFile)
	}
}
