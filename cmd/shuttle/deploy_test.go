//go:build linux

package main

import (
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shuttle-rss/shuttle/server"
)

func TestTheDeployFilesHaveThisVersionsSettings(t *testing.T) {
	read := func(name string) string {
		content, err := os.ReadFile("../../deploy/" + name)
		require.NoError(t, err)
		return string(content)
	}
	setting := regexp.MustCompile(`SHUTTLE_[A-Z_]+|--[a-z-]+=`)
	known := setting.FindAllString(mustRun(t, "serve", "--help"), -1)
	for _, name := range []string{
		"shuttle.service", "Dockerfile", "helm/shuttle/values.yaml", "helm/shuttle/templates/statefulset.yaml",
	} {
		used := setting.FindAllString(read(name), -1)
		require.NotEmpty(t, used, name)
		for _, each := range used {
			require.Contains(t, known, each, name)
		}
	}
	require.Contains(t, read("helm/shuttle/Chart.yaml"), "version: "+server.Version+"\nappVersion: "+server.Version+"\n")
}
