/*
 * A JVM that is not HotSpot, and whose JVMTI fails on request. It loads the agent, reports one
 * method twice, and prints how many of its allocations were not freed.
 *
 * usage: fake_jvm AGENT OPTIONS [FUNCTION-THAT-FAILS...]
 */
#include <dlfcn.h>
#include <jvmti.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char **failing;
static int allocations;
static void *storage;
static jvmtiEventCallbacks callbacks;

static int must_fail(const char *function)
{
    for (char **name = failing; *name; name++) {
        if (strcmp(*name, function) == 0)
            return 1;
    }
    return 0;
}

static void *allocate(const void *data, size_t size)
{
    allocations++;
    return memcpy(malloc(size), data, size);
}

#define TEXT(text) allocate(text, sizeof(text))

#define FAKE(name, action, ...)                                                                    \
    static jvmtiError JNICALL name(jvmtiEnv *env, __VA_ARGS__)                                     \
    {                                                                                              \
        if (must_fail(#name))                                                                      \
            return JVMTI_ERROR_INTERNAL;                                                           \
        action;                                                                                    \
        return JVMTI_ERROR_NONE;                                                                   \
    }

static const jvmtiLineNumberEntry lines[] = {{4, 12}, {0, 11}};

FAKE(AddCapabilities, (void)0, const jvmtiCapabilities *capabilities)
FAKE(Deallocate, (free(memory), allocations--), unsigned char *memory)
FAKE(GenerateEvents, (void)0, jvmtiEvent event)
FAKE(GetClassSignature, *name = TEXT("Lcom/example/Shape.0x0000008;"), jclass class, char **name,
     char **generic)
FAKE(GetEnvironmentLocalStorage, *data = storage, void **data)
FAKE(GetErrorName, *name = TEXT("JVMTI_ERROR_INTERNAL"), jvmtiError error, char **name)
FAKE(GetLineNumberTable, (*count = 2, *table = allocate(lines, sizeof lines)), jmethodID method,
     jint *count, jvmtiLineNumberEntry **table)
FAKE(GetMethodDeclaringClass, *class = NULL, jmethodID method, jclass *class)
/* The name ends with U+1D70B in modified UTF-8. */
FAKE(GetMethodName, *name = TEXT("times\xED\xA0\xB5\xED\xBC\x8B"), jmethodID method, char **name,
     char **signature, char **generic)
FAKE(GetSourceFileName, *name = TEXT("Shape.java"), jclass class, char **name)
FAKE(GetVersionNumber, *version = JVMTI_VERSION, jint *version)
FAKE(SetEnvironmentLocalStorage, storage = (void *)data, const void *data)
FAKE(SetEventCallbacks, callbacks = *table, const jvmtiEventCallbacks *table, jint size)
FAKE(SetEventNotificationMode, (void)0, jvmtiEventMode mode, jvmtiEvent event, jthread thread, ...)

static const struct jvmtiInterface_1_ functions = {
    .AddCapabilities = AddCapabilities,
    .Deallocate = Deallocate,
    .GenerateEvents = GenerateEvents,
    .GetClassSignature = GetClassSignature,
    .GetEnvironmentLocalStorage = GetEnvironmentLocalStorage,
    .GetErrorName = GetErrorName,
    .GetLineNumberTable = GetLineNumberTable,
    .GetMethodDeclaringClass = GetMethodDeclaringClass,
    .GetMethodName = GetMethodName,
    .GetSourceFileName = GetSourceFileName,
    .GetVersionNumber = GetVersionNumber,
    .SetEnvironmentLocalStorage = SetEnvironmentLocalStorage,
    .SetEventCallbacks = SetEventCallbacks,
    .SetEventNotificationMode = SetEventNotificationMode,
};
static jvmtiEnv jvmti = &functions;

static jint JNICALL get_env(JavaVM *vm, void **env, jint version)
{
    *env = &jvmti;
    return must_fail("GetEnv") ? JNI_EVERSION : JNI_OK;
}

int main(int argc, char **argv)
{
    failing = argv + 3;
    JavaVM vm = &(struct JNIInvokeInterface_){.GetEnv = get_env};
    jint (*on_load)(JavaVM *, char *, void *) = dlsym(dlopen(argv[1], RTLD_NOW), "Agent_OnLoad");
    if (on_load(&vm, argv[2], NULL) != JNI_OK)
        return 1;
    if (callbacks.CompiledMethodLoad) {
        static const char code[32];
        const jvmtiAddrLocationMap map[] = {{code, 0}, {code + 16, 5}};
        callbacks.VMInit(&jvmti, NULL, NULL);
        for (int i = 0; i < 2; i++)
            callbacks.CompiledMethodLoad(&jvmti, (jmethodID)code, sizeof code, code, 2, map, NULL);
        callbacks.VMDeath(&jvmti, NULL);
    }
    printf("%d\n", allocations);
    return 0;
}
