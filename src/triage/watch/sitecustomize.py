"""Python loads this before a step of the watched run. It logs the functions that were called, and each claimed
exception that the project did not keep to itself."""
import atexit, json, opcode, os, sys, threading

SETTINGS = json.loads(os.environ["VERIDOR_WATCH"])
OUTSIDE = (os.path.dirname(os.__file__) + "/", os.path.dirname(__file__) + "/", "<frozen ", "<string>")
INPUTS = set(SETTINGS["inputs"])
# The tracer needs some frames of its own, and Python removes it if it has none.
SPARE_FRAMES = 10
called, logged, is_own_by_file = set(), set(), {}


def log(record):
    line = json.dumps(record) + "\n"
    if line not in logged:
        logged.add(line)
        file = os.open(os.environ["VERIDOR_WATCH_LOG"], os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        os.write(file, line.encode())
        os.close(file)


def place(code, line):
    return {"function": code.co_name, "path": code.co_filename, "line": line}


def is_own(frame):
    """Whether the frame is neither Python's nor the reporter's."""
    file = frame.f_code.co_filename if frame else OUTSIDE[0]
    if file not in is_own_by_file:
        is_own_by_file[file] = not file.startswith(OUTSIDE) and os.path.normpath(file) not in INPUTS
    return is_own_by_file[file]


def is_loading(frame):
    while frame and not frame.f_code.co_filename.startswith("<frozen importlib"):
        frame = frame.f_back
    return frame is not None


def chain(error):
    """The exception and those for which it was raised. A program that exits has dealt with them."""
    errors = []
    while error is not None and not isinstance(error, SystemExit) and all(each is not error for each in errors):
        errors.append(error)
        error = error.__cause__ or error.__context__
    return errors


def is_claimed(error):
    return type(error).__name__ in SETTINGS["exceptions"]


def let_out(latest, latest_trace):
    for error in filter(is_claimed, chain(latest)):
        places, trace = [], latest_trace if error is latest else error.__traceback__
        while trace:
            places.insert(0, place(trace.tb_frame.f_code, trace.tb_lineno))
            trace = trace.tb_next
        log({"raised": {"heading": "%s: %s" % (type(error).__name__, error), "places": places[:100]}})


def tracer(error=None, trace=None):
    """Follows one frame. `error` is its latest exception, if that is a claimed one or was raised for one."""

    def on_event(frame, event, argument):
        if event == "exception":
            if not any(map(is_claimed, chain(argument[1]))):
                return tracer()
            # A handler of one line has no line event between naming the exception and forgetting it.
            frame.f_trace_lines = frame.f_trace_opcodes = True
            return tracer(*argument[1:])
        if error is None:
            return on_event
        operation = opcode.opname[frame.f_code.co_code[frame.f_lasti]]
        if operation == "POP_EXCEPT":
            frame.f_trace_opcodes = False
        if event != "return":
            # A handler that names the exception can print it, return it or give it to a callback.
            if any(value is error for value in frame.f_locals.values()):
                let_out(error, trace)
        elif not is_own(frame.f_back) and not operation.startswith(("RETURN", "YIELD", "RESUME")):
            let_out(error, trace)
        return on_event

    return on_event


def on_call(frame, event, argument):
    if not is_own(frame):
        return None
    try:
        sys._getframe(sys.getrecursionlimit() - SPARE_FRAMES)
        log("lost")
    except ValueError:
        pass
    code = frame.f_code
    if code not in called and code.co_name != "<module>" and not is_loading(frame):
        called.add(code)
        log({"called": place(code, frame.f_lineno)})
    frame.f_trace_lines = False
    return tracer() if SETTINGS["exceptions"] else None


log("started")
atexit.register(lambda: sys.gettrace() is on_call or log("lost"))
threading.settrace(on_call)
sys.settrace(on_call)
