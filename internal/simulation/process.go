package simulation

import (
	"context"
	"io/fs"
	"net"
	"slices"
	"strings"
	"syscall"

	client "github.com/shuttle-rss/shuttle/clients/go"
	"github.com/shuttle-rss/shuttle/spill"
)

// process is a driver or an executor.
type process struct {
	world *world
	name  string
	// readsDirectly says that it may open the shared storage.
	readsDirectly bool
	client        *client.Client
	shuffle       *client.Shuffle

	// These are guarded by world.mutex.
	connections []*connection
	dials       map[*machine]int
	// flips counts the bits that were flipped on their way from each machine.
	flips    map[*machine]int
	vanished bool
}

func (w *world) newProcess(name string, readsDirectly bool) *process {
	return &process{
		world: w, name: name, readsDirectly: readsDirectly, dials: make(map[*machine]int), flips: make(map[*machine]int),
	}
}

// connect gives a configuration the simulated network and storage.
func (p *process) connect(config client.Config) client.Config {
	config.Workers = []string{"workers"}
	config.LookupHost = p.lookupHost
	config.Dial = p.dial
	config.OpenDirectory = p.openDirectory
	return config
}

func (p *process) lookupHost(context.Context, string) (hosts []string, _ error) {
	for _, machine := range p.world.machines {
		hosts = append(hosts, machine.name)
	}
	return hosts, nil
}

func (p *process) dial(_ context.Context, _, address string) (net.Conn, error) {
	w := p.world
	w.mutex.Lock()
	defer w.mutex.Unlock()
	target := w.machines[slices.IndexFunc(w.machines, func(m *machine) bool { return strings.HasPrefix(address, m.name) })]
	life := target.life
	if life == nil || p.vanished {
		return nil, syscall.ECONNREFUSED
	}
	p.dials[target]++
	made := newConnection(p, life, p.dials[target])
	p.connections = append(p.connections, made)
	life.connections = append(life.connections, made)
	life.serving.Go(func() { life.worker.Serve(made.worker) })
	return made.client, nil
}

func (p *process) openDirectory(url string) (spill.FileSystem, error) {
	if !p.readsDirectly {
		return nil, fs.ErrPermission
	}
	_, directory, _ := strings.Cut(strings.TrimPrefix(url, urlPrefix), "/")
	return mount{disk: p.world.shared, root: directory}, nil
}

// vanish keeps anything more that the process does from reaching a worker.
func (p *process) vanish() {
	p.world.mutex.Lock()
	defer p.world.mutex.Unlock()
	p.vanished = true
	for _, connection := range p.connections {
		connection.reset()
	}
}
