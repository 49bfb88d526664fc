// Package aprtrecord reports the calls and lines of the project's functions. src/record/mod.rs has
// the format. It reads values by reflection, and calls none of their methods.
package aprtrecord

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/ioutil"
	"os"
	"reflect"
	"runtime"
	"sort"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const mostItems, deepest, mostNodes, letters, innerLetters = 12, 3, 30, 200, 60

var (
	count, calls, nextGap, head, start, end uint64
	log                                     *os.File
	lock                                    sync.Mutex
	goroutines                              = map[string]bool{}
	// Reading a map while another goroutine writes it would end the program.
	concurrent = false
	nodes      int
)

func init() {
	folder := os.Getenv("APRT_TRACE")
	window, _ := ioutil.ReadFile(folder + "/window-0")
	fmt.Sscan(string(window), &head, &start, &end)
	log, _ = os.OpenFile(fmt.Sprintf("%s/%d.log", folder, os.Getpid()), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0600)
}

// Next numbers a call.
func Next() uint64 { return atomic.AddUint64(&calls, 1) }

// On counts a report, and says whether it is wanted.
func On() bool {
	n := atomic.AddUint64(&count, 1)
	if n <= head || n >= start && n < end {
		return true
	}
	if n >= atomic.LoadUint64(&nextGap) {
		atomic.StoreUint64(&nextGap, n+512+n>>12)
		fmt.Fprintf(log, "g\t%d\t0\t0\n", n)
	}
	return false
}

// Path is a value, or a field of one.
type Path struct {
	root   interface{}
	fields []string
}

// At names a variable's field.
func At(root interface{}, fields ...string) Path { return Path{root, fields} }

// Put reports values.
func Put(mark rune, call uint64, place int, paths ...Path) {
	lock.Lock()
	defer lock.Unlock()
	line := fmt.Sprintf("%c\t%s\t%d\t%d", mark, goroutine(mark), call, place)
	for _, path := range paths {
		nodes = mostNodes
		text, _ := json.Marshal(describe(path))
		line += "\t" + string(text)
	}
	log.WriteString(line + "\n")
}

type several []interface{}

// End is deferred, and reports a call's results.
func End(call uint64, routine int, results ...interface{}) {
	if !On() {
		return
	}
	var callers [1]uintptr
	runtime.Callers(3, callers[:])
	switch caller, _ := runtime.CallersFrames(callers[:]).Next(); {
	case caller.Function == "runtime.gopanic":
		Put('x', call, routine, At(fmt.Errorf("panic")))
	case caller.Function == "runtime.Goexit":
	case len(results) == 1:
		Put('r', call, routine, At(results[0]))
	case len(results) > 1:
		Put('r', call, routine, At(several(results)))
	}
	Put('e', call, routine)
}

func goroutine(mark rune) string {
	if mark != 'c' {
		return ""
	}
	stack := make([]byte, 32)
	id := string(bytes.Fields(stack[:runtime.Stack(stack, false)])[1])
	if !goroutines[id] {
		goroutines[id], stack = true, make([]byte, 1<<16)
		stack = stack[:runtime.Stack(stack, false)]
		concurrent = concurrent || bytes.Contains(stack, []byte("created by ")) && !bytes.Contains(stack, []byte("created by testing."))
	}
	return id
}

func describe(path Path) (described interface{}) {
	defer func() { recover() }()
	value := reflect.ValueOf(path.root)
	for _, field := range path.fields {
		for value.Kind() == reflect.Ptr || value.Kind() == reflect.Interface {
			value = value.Elem()
		}
		if value = value.FieldByName(field); !value.IsValid() {
			return nil
		}
	}
	if value.IsValid() && (value.Kind() == reflect.Func || strings.HasPrefix(value.Type().String(), "*testing.")) {
		return nil
	}
	return view(value, 0)
}

func view(value reflect.Value, depth int) interface{} {
	nodes--
	switch kind := value.Kind(); {
	case kind == reflect.Invalid, (kind == reflect.Ptr || kind == reflect.Interface) && value.IsNil():
		return "nil"
	case kind == reflect.Bool:
		return fmt.Sprint(value.Bool())
	case kind <= reflect.Int64:
		return fmt.Sprint(value.Int())
	case kind <= reflect.Uintptr:
		return fmt.Sprint(value.Uint())
	case kind <= reflect.Float64:
		return strconv.FormatFloat(value.Float(), 'g', -1, value.Type().Bits())
	case kind == reflect.String:
		text, room := value.String(), letters
		if depth > 0 {
			room = innerLetters
		}
		if len(text) > room {
			return []interface{}{strconv.Quote(text[:room]) + "…", len(text)}
		}
		return strconv.Quote(text)
	case (kind == reflect.Interface || kind == reflect.Ptr) && nodes > -mostNodes:
		return view(value.Elem(), depth)
	}
	return container(value, depth)
}

func container(value reflect.Value, depth int) interface{} {
	kind, open, closing := value.Type(), value.Type().String()+"{", "}"
	length, item := 0, func(index int) (string, reflect.Value) { return "", value.Index(index) }
	switch value.Kind() {
	case reflect.Slice, reflect.Array:
		if length = value.Len(); kind == reflect.TypeOf(several{}) {
			open, closing, depth = "(", ")", depth-1
		}
	case reflect.Struct:
		if kind == reflect.TypeOf(time.Time{}) && value.CanInterface() {
			return value.Interface().(time.Time).Format(time.RFC3339Nano)
		}
		if kind.Name() == "" {
			open = "{"
		}
		length, item = kind.NumField(), func(index int) (string, reflect.Value) { return kind.Field(index).Name + ": ", value.Field(index) }
	case reflect.Map:
		if length = value.Len(); concurrent || atomic.LoadUint64(&nextGap) > 0 || length > 1000 {
			return []interface{}{open, closing, length, []int{}}
		}
		keys := value.MapKeys()
		label := func(index int) string {
			defer func(left int) { nodes = left }(nodes)
			if text, isPlain := view(keys[index], deepest).(string); isPlain {
				return text + ": "
			}
			return "…: "
		}
		sort.Slice(keys, func(a, b int) bool { return label(a) < label(b) })
		item = func(index int) (string, reflect.Value) { return label(index), value.MapIndex(keys[index]) }
	default:
		return kind.String() + "…"
	}
	shown := []interface{}{}
	for index := 0; index < length && index < mostItems && depth < deepest && nodes > 0; index++ {
		label, inner := item(index)
		shown = append(shown, []interface{}{label, view(inner, depth+1)})
	}
	return []interface{}{open, closing, length, shown}
}
