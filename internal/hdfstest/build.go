package hdfstest

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// build returns the path of the cluster's argument file for java, and runs Maven first if need be.
func build() (string, error) {
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("finding the repository: %w", err)
	}
	module := filepath.Join(filepath.Dir(strings.TrimSpace(string(goMod))), "perf", "hdfs")
	arguments := filepath.Join(module, "target", "hdfs.args")

	// Test packages run as separate processes, and only one may run Maven.
	lock, err := os.Open(module)
	if err != nil {
		return "", err
	}
	defer func() { _ = lock.Close() }()
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX); err != nil {
		return "", err
	}
	if isCurrent(arguments, module) {
		return arguments, nil
	}
	output, err := exec.Command("mvn", "--batch-mode", "--quiet", "-f", module, "compile").CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("building %s, which takes a JDK and Maven: %w\n%s", module, err, output)
	}
	return arguments, nil
}

// isCurrent says whether the argument file exists, and is newer than the module's sources.
func isCurrent(arguments, module string) bool {
	built, err := os.Stat(arguments)
	if err != nil {
		return false
	}
	current := true
	err = filepath.Walk(module, func(_ string, info fs.FileInfo, err error) error {
		switch {
		case err != nil:
			return err
		case info.Name() == "target":
			return filepath.SkipDir
		case !info.IsDir() && info.ModTime().After(built.ModTime()):
			current = false
		}
		return nil
	})
	return current && err == nil
}
