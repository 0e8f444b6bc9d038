// SPDX-License-Identifier: MIT
/* Makes a sanitizer report fail the test that caused it. */

void __lsan_do_leak_check(void);
const char *__tsan_default_options(void);
void __real__exit(int status);
void __wrap__exit(int status);

const char *__tsan_default_options(void)
{
	return "halt_on_error=1:atexit_sleep_ms=0";
}

/* The harness ends each test with _exit(), which would skip the leak check. */
void __wrap__exit(int status)
{
#ifdef __SANITIZE_ADDRESS__
	__lsan_do_leak_check();
#endif
	__real__exit(status);
}
