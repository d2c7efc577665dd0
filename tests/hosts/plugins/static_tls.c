/* Takes most of the 1,664 bytes that glibc keeps for such variables in late libraries. */
static _Thread_local volatile char variables[1024] __attribute__((tls_model("initial-exec")));

void in_static_tls(void (*callback)(void));

void in_static_tls(void (*callback)(void))
{
    callback();
    variables[0]++;
}
