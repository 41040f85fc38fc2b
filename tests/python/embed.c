/*
 * Embeds CPython. Its threads are made in C, and get a new thread state for each call. Python calls
 * a function in C that calls back, and one that enters a second interpreter.
 */
#ifndef PYTHON_HEADER /* The linters use Debian's. */
#define PYTHON_HEADER <python3.11/Python.h>
#endif

#include PYTHON_HEADER
#include <pthread.h>

#define KEEP_FRAME __attribute__((noinline, optimize("no-optimize-sibling-calls")))

#define SPIN                                                                                       \
    "import time\n"                                                                                \
    "def spin(seconds):\n"                                                                         \
    "    end = time.thread_time() + seconds\n"                                                     \
    "    while time.thread_time() < end: sum(range(2000))\n"

static const char MAIN_SCRIPT[] = SPIN "import host\n"
                                       "def inside(): spin(0.15)\n"
                                       "def outside(): host.call_back(inside)\n"
                                       "def visit(): host.enter_other()\n"
                                       "def on_c_thread(): spin(0.002)\n"
                                       "outside()\n"
                                       "visit()\n";
static const char OTHER_SCRIPT[] = SPIN "def in_other(): spin(0.15)\n"
                                        "in_other()\n";

static KEEP_FRAME PyObject *call_back(PyObject *module, PyObject *function)
{
    return PyObject_CallObject(function, NULL);
}

static KEEP_FRAME PyObject *enter_other(PyObject *module, PyObject *unused)
{
    PyThreadState *own = PyThreadState_Get();
    PyThreadState *other = Py_NewInterpreter();
    if (!other || PyRun_SimpleString(OTHER_SCRIPT) != 0)
        exit(1);
    Py_EndInterpreter(other);
    PyThreadState_Swap(own);
    Py_RETURN_NONE;
}

static PyObject *create_module(void)
{
    static PyMethodDef methods[] = {
        {"call_back", call_back, METH_O}, {"enter_other", enter_other, METH_NOARGS}, {NULL}};
    static PyModuleDef module = {PyModuleDef_HEAD_INIT, "host", NULL, -1, methods};
    return PyModule_Create(&module);
}

static KEEP_FRAME void *c_thread(void *function)
{
    for (int i = 0; i < 50; i++) {
        PyGILState_STATE state = PyGILState_Ensure();
        Py_DECREF(PyObject_CallObject(function, NULL));
        PyGILState_Release(state);
    }
    return NULL;
}

int main(void)
{
    PyImport_AppendInittab("host", create_module);
    Py_Initialize();
    if (PyRun_SimpleString(MAIN_SCRIPT) != 0)
        return 1;
    PyObject *function = PyObject_GetAttrString(PyImport_AddModule("__main__"), "on_c_thread");
    PyEval_SaveThread();
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, c_thread, function);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
