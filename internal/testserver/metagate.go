package testserver

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	pb "github.com/metagate/metagate/api/metagate/v1"
)

// Metagate returns the path of the command: METAGATE_BINARY, or else a fresh build in dir.
func Metagate(dir string) (string, error) {
	if path := os.Getenv("METAGATE_BINARY"); path != "" {
		return path, nil
	}
	path := filepath.Join(dir, "metagate")
	if output, err := exec.Command("go", "build", "-o", path, "github.com/metagate/metagate/cmd/metagate").CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the command: %w\n%s", err, output)
	}
	return path, nil
}

// CSV returns the times and closes of bars as a file for the command.
func CSV(bars *pb.Bars) []byte {
	text := []byte("time,close\n")
	for i, at := range bars.Time {
		text = fmt.Appendf(text, "%s,%v\n", time.Unix(0, at).UTC().Format(time.RFC3339), bars.Close[i])
	}
	return text
}
