/* Linked into the sanitized command. A report would otherwise end it with status 1, which tests
   also expect of a failed scenario. The environment cannot say this: a sweep's points get none. */

const char* __asan_default_options(void)
{
    return "exitcode=99";
}

const char* __ubsan_default_options(void)
{
    return "exitcode=99:print_stacktrace=1";
}
