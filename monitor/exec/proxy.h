/*
 * proxy.h - connect a job to the netproxy that decides which hosts it reaches.
 *
 * Runs in:   monitor and manage.
 * Distrusts: the job.
 */
#pragma once

#include "sandbox/grant.h"

struct access;
struct jail;
struct job;

/* Prepares the job's netproxy, and adds its variables to `g`. */
MUST_CHECK int proxy_offer(
    struct job *job, const struct access *a, struct grant *g, char **err);
/* The socket to send with the job's grant, or -1. The caller closes it. */
int proxy_take_broker_socket(struct job *job);
/* The socket on which a web job asks for connections, or a negative errno. */
int proxy_dialer(struct job *job, const struct access *a, char **err);
/* Adds the hosts that it refused to the jail's report. */
void proxy_report(struct job *job);
/* Ends the job's proxy and frees `job->network`. Safe to call again. */
void proxy_stop(struct job *job);
