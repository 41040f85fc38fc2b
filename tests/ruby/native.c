/* An extension. It declares the little that it needs of Ruby, so that it builds for any version. */
#include <stddef.h>
#include <time.h>

typedef unsigned long VALUE;

VALUE rb_define_module(const char *name);
void rb_define_singleton_method(VALUE object, const char *name, VALUE (*function)(), int count);
VALUE rb_intern(const char *name);
VALUE rb_funcallv(VALUE receiver, VALUE name, int count, const VALUE *arguments);
VALUE rb_yield(VALUE value);
void *rb_thread_call_without_gvl(void *(*function)(void *), void *data, void (*stop)(void *),
                                 void *stop_data);
void Init_native(void);

static double cpu_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void *native_spin(void *data)
{
    for (double end = cpu_time() + 0.15; cpu_time() < end;)
        for (volatile int i = 0; i < 100000; i++)
            continue;
    return data;
}

static VALUE native_without_lock(VALUE self)
{
    rb_thread_call_without_gvl(native_spin, NULL, NULL, NULL);
    return self;
}

static VALUE native_call_back(VALUE self)
{
    rb_yield(self);
    return self;
}

static VALUE native_inner(VALUE self)
{
    native_spin(NULL);
    return self;
}

/* Calls a C method of Ruby's and then one of its own, with no Ruby code in between. */
static VALUE native_ask(VALUE self, VALUE array)
{
    for (double end = cpu_time() + 0.15; cpu_time() < end;)
        rb_funcallv(array, rb_intern("sort"), 0, NULL);
    return rb_funcallv(self, rb_intern("inner"), 0, NULL);
}

void Init_native(void)
{
    VALUE module = rb_define_module("Native");
    rb_define_singleton_method(module, "without_lock", native_without_lock, 0);
    rb_define_singleton_method(module, "call_back", native_call_back, 0);
    rb_define_singleton_method(module, "inner", native_inner, 0);
    rb_define_singleton_method(module, "ask", native_ask, 1);
}
