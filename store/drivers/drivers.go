// Package drivers lets the package store open s3://, gs:// and azblob:// URLs. Import it for that effect alone.
//
// It stands apart because the three cloud SDKs are slow to build and link, and a folder needs none of them.
package drivers

import (
	_ "gocloud.dev/blob/azureblob" // azblob://
	_ "gocloud.dev/blob/gcsblob"   // gs://
	_ "gocloud.dev/blob/s3blob"    // s3://
)
