package testserver

import (
	"net"
	"testing"
)

// StartTemporal starts Temporal's development server, which keeps its state in memory, and returns its address.
func StartTemporal(t testing.TB) string {
	t.Helper()
	address, web := FreeAddress(t), FreeAddress(t)
	host, port, _ := net.SplitHostPort(address)
	_, webPort, _ := net.SplitHostPort(web)
	Start(t, "http://"+web+"/api/v1/namespaces/default", []string{"TEMPORAL_VERSION_CHECK_DISABLED=1"}, "temporal",
		"server", "start-dev", "--headless", "--disable-config-env", "--disable-config-file", "--ip", host, "--port", port, "--http-port", webPort)
	return address
}
