package hosts

import (
	"net/http"
	"slices"
)

// ImageType gives a file's media type, whatever the file is called, and
// whether it is an image that models can view.
func ImageType(data []byte) (mediaType string, viewable bool) {
	mediaType = http.DetectContentType(data)
	return mediaType, slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, mediaType)
}
