// A cmd.exe that gives its line to the host's /bin/sh, since the scenarios' provisioners are written for that.
// Terrane starts it, reads from it and ends it as it would the real one.
//
// Wine cannot wait for a Linux program or give it a pipe, so this makes Linux's system calls itself.
#include <stdlib.h>
#include <string.h>
#include <windows.h>

// Their numbers on x86-64.
enum { READ = 0, CLOSE = 3, PIPE = 22, DUP2 = 33, FORK = 57, EXECVE = 59, EXIT = 60, WAIT4 = 61, PRCTL = 157 };
enum { SET_PARENT_DEATH_SIGNAL = 1, KILL = 9, MOST_VARIABLES = 1000 };

static long long call(long long number, long long first, long long second, long long third) {
  register long long fourth __asm__("r10") = 0;
  __asm__ volatile("syscall" : "+a"(number) : "D"(first), "S"(second), "d"(third), "r"(fourth) : "rcx", "r11", "memory");
  return number;
}

static char *utf8(const wchar_t *text) {
  int size = WideCharToMultiByte(CP_UTF8, 0, text, -1, NULL, 0, NULL, NULL);
  char *bytes = malloc(size);
  WideCharToMultiByte(CP_UTF8, 0, text, -1, bytes, size, NULL, NULL);
  return bytes;
}

// The shell takes Terrane's process for its parent, so that a scenario can kill that.
static char *script_for(const char *line) {
  const char *preamble = "PATH=$HOST_PATH HOME=$HOST_HOME PPID=$HOST_PROCESS; export HOME; ";
  char *script = malloc(strlen(preamble) + strlen(line) + 1);
  return strcat(strcpy(script, preamble), line);
}

static void pass_on(int output) {
  char buffer[4096];
  DWORD written;
  for (long long length; (length = call(READ, output, (long long)buffer, sizeof buffer)) != 0;) {
    if (length > 0) WriteFile(GetStdHandle(STD_OUTPUT_HANDLE), buffer, length, &written, NULL);
  }
}

int wmain(int count, wchar_t **words, wchar_t **variables) {
  static char *environment[MOST_VARIABLES + 1];
  for (int at = 0; variables[at] && at < MOST_VARIABLES; at++) environment[at] = utf8(variables[at]);
  char *arguments[] = {"/bin/sh", "-c", script_for(utf8(words[count - 1])), NULL};

  int ends[2], status = 0;
  call(PIPE, (long long)ends, 0, 0);
  long long shell = call(FORK, 0, 0, 0);
  if (shell == 0) {
    call(PRCTL, SET_PARENT_DEATH_SIGNAL, KILL, 0);
    call(DUP2, ends[1], 1, 0);
    call(DUP2, ends[1], 2, 0);
    call(CLOSE, ends[0], 0, 0);
    call(CLOSE, ends[1], 0, 0);
    call(EXECVE, (long long)arguments[0], (long long)arguments, (long long)environment);
    call(EXIT, 127, 0, 0);
  }
  call(CLOSE, ends[1], 0, 0);
  pass_on(ends[0]);
  while (call(WAIT4, shell, (long long)&status, 0) < 0) continue;
  int signal = status & 127;
  return signal ? 128 + signal : status >> 8;
}
