package testserver

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

const (
	minioBucket   = "metagate"
	minioUser     = "test-user"
	minioPassword = "test-password"
)

// A MinIO is an S3 server with one empty bucket.
type MinIO struct {
	*Server
	Address string // host and port
}

// StartMinIO starts minio, and sets the test's environment so that the AWS SDK uses its keys and looks nowhere else.
func StartMinIO(t testing.TB) MinIO {
	t.Helper()
	data, config := t.TempDir(), t.TempDir()
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID":           minioUser,
		"AWS_SECRET_ACCESS_KEY":       minioPassword,
		"AWS_SESSION_TOKEN":           "",
		"AWS_PROFILE":                 "",
		"AWS_CONFIG_FILE":             filepath.Join(config, "none"),
		"AWS_SHARED_CREDENTIALS_FILE": filepath.Join(config, "none"),
		"AWS_EC2_METADATA_DISABLED":   "true",
	} {
		t.Setenv(name, value)
	}
	// On a single drive, MinIO takes a folder for a bucket.
	if err := os.Mkdir(filepath.Join(data, minioBucket), 0o700); err != nil {
		t.Fatal(err)
	}
	env := []string{
		"MINIO_ROOT_USER=" + minioUser, "MINIO_ROOT_PASSWORD=" + minioPassword,
		"MINIO_UPDATE=off", "MINIO_BROWSER=off", "MINIO_CALLHOME_ENABLE=off",
	}
	address := FreeAddress(t)
	ready := "http://" + address + "/minio/health/cluster"
	return MinIO{Start(t, ready, env, "minio", "server", "--address", address, "--certs-dir", config, data), address}
}

// URL returns the location of a prefix of the bucket.
func (m MinIO) URL(prefix string) string {
	return fmt.Sprintf("s3://%s/%s?endpoint=http://%s&region=us-east-1&use_path_style=true", minioBucket, prefix, m.Address)
}
