package rig

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
)

// SaveImage makes an image of a folder, in the format of `docker save`, and returns the archive's path.
func SaveImage(root, name string, command ...string) (string, error) {
	dir, err := os.MkdirTemp("", "image")
	if err != nil {
		return "", err
	}
	in := func(name string) string { return filepath.Join(dir, name) }
	if err := Run("tar", "-C", root, "-cf", in("layer.tar"), ".").Err(); err != nil {
		return "", err
	}
	layer, err := os.ReadFile(in("layer.tar"))
	if err != nil {
		return "", err
	}
	type object = map[string]any
	config, configErr := json.Marshal(object{
		"os": "linux", "architecture": runtime.GOARCH,
		"config": object{"Cmd": command, "Env": []string{"PATH=/bin"}},
		"rootfs": object{"type": "layers", "diff_ids": []string{fmt.Sprintf("sha256:%x", sha256.Sum256(layer))}},
	})
	manifest, manifestErr := json.Marshal([]object{{"Config": "config.json", "Layers": []string{"layer.tar"}, "RepoTags": []string{name}}})
	return in("image.tar"), errors.Join(configErr, manifestErr,
		os.WriteFile(in("config.json"), config, 0o644), os.WriteFile(in("manifest.json"), manifest, 0o644),
		Run("tar", "-C", dir, "-cf", in("image.tar"), "manifest.json", "config.json", "layer.tar").Err())
}
