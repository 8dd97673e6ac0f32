/*
 * settings.c - the table of settings.
 *
 * Runs in:   monitor and manage.
 * Distrusts: nobody.
 */

#include "monitor/config/settings.h"

#define MODES \
	"ask default acceptEdits auto dontAsk always-approve " \
	"bypassPermissions plan"
#define SECONDS "1 864000"
#define BYTES "256 16777216"
#define TOKENS "1 1000000000"
#define PRICE "0 1000000"

/* clang-format off */
#define COMPAT(vendor, Vendor, VENDOR) \
{ "compat." vendor ".agents", SET_BOOL, "true", NULL, \
  "GROK_" VENDOR "_AGENTS_ENABLED", "Read " Vendor "'s instruction files." }, \
{ "compat." vendor ".rules", SET_BOOL, "true", NULL, \
  "GROK_" VENDOR "_RULES_ENABLED", "Read " Vendor "'s rules folders." }, \
{ "compat." vendor ".skills", SET_BOOL, "true", NULL, \
  "GROK_" VENDOR "_SKILLS_ENABLED", "Read " Vendor "'s skills." }, \
{ "compat." vendor ".hooks", SET_BOOL, "true", NULL, \
  "GROK_" VENDOR "_HOOKS_ENABLED", "Run " Vendor "'s hooks." }, \
{ "compat." vendor ".mcps", SET_BOOL, "true", NULL, \
  "GROK_" VENDOR "_MCPS_ENABLED", "Start " Vendor "'s MCP servers." }

/* Key, type, default, range, variable, help. */
const struct setting settings[] = {
{ "models.default", SET_TEXT, "grok-4.6", NULL, "GROK_DEFAULT_MODEL",
  "The model for new sessions." },
{ "models.web_search", SET_TEXT, "grok-4.6", NULL, "GROK_WEB_SEARCH_MODEL",
  "The model behind the web_search tool." },
{ "models.default_reasoning_effort", SET_TEXT, NULL, NULL, NULL,
  "The effort for models that take it." },
{ "models.allowed_models", SET_LIST, NULL, NULL, NULL,
  "If not empty, globs of the only models that can be used." },
{ "models.disabled_models", SET_LIST, NULL, NULL, NULL,
  "Globs of models that cannot be used." },
{ "models.hidden_models", SET_LIST, NULL, NULL, NULL,
  "Globs of models to leave out of pickers." },
{ "models.temperature", SET_REAL, NULL, "0 2", NULL,
  "For models that set none." },
{ "models.top_p", SET_REAL, NULL, "0 1", NULL, "For models that set none." },
{ "models.max_completion_tokens", SET_INT, NULL, TOKENS, NULL,
  "For models that set none." },
{ "models.max_retries", SET_INT, NULL, "0 100", "GROK_MAX_RETRIES",
  "For models that set none." },
{ "models.inference_idle_timeout_secs", SET_INT, NULL, SECONDS, NULL,
  "For models that set none." },
{ "models.extra_headers", SET_MAP, NULL, NULL, NULL,
  "Headers sent to every model's endpoint." },

{ "model.*.model", SET_TEXT, NULL, NULL, NULL,
  "The name sent to the server; the table's name by default." },
{ "model.*.name", SET_TEXT, NULL, NULL, NULL, "The name shown." },
{ "model.*.description", SET_TEXT, NULL, NULL, NULL, "A line for pickers." },
{ "model.*.hidden", SET_BOOL, NULL, NULL, NULL, "Leave it out of pickers." },
{ "model.*.base_url", SET_TEXT, NULL, NULL, NULL,
  "The endpoint, such as https://api.openai.com/v1." },
{ "model.*.api_backend", SET_TEXT, NULL,
  "chat_completions responses messages", NULL, "The API that it speaks." },
{ "model.*.api_key", SET_TEXT, NULL, NULL, NULL, "Its key." },
{ "model.*.env_key", SET_LIST, NULL, NULL, NULL,
  "Variables that may hold its key; the first one set counts." },
{ "model.*.auth_provider", SET_TEXT, NULL, NULL, NULL,
  "The [auth_provider] that prints its key." },
{ "model.*.model_provider", SET_TEXT, NULL, NULL, NULL,
  "The [model_providers] entry that it inherits." },
{ "model.*.extra_headers", SET_MAP, NULL, NULL, NULL, "More headers." },
{ "model.*.env_http_headers", SET_MAP, NULL, NULL, NULL,
  "More headers, each with the variable that holds its value." },
{ "model.*.query_params", SET_MAP, NULL, NULL, NULL, "Added to the URL." },
{ "model.*.ca_file", SET_TEXT, NULL, NULL, NULL,
  "Replaces the one in [network]." },
{ "model.*.context_window", SET_INT, NULL, TOKENS, NULL,
  "Its window in tokens; 200000 by default." },
{ "model.*.max_completion_tokens", SET_INT, NULL, TOKENS, NULL,
  "The longest reply." },
{ "model.*.temperature", SET_REAL, NULL, "0 2", NULL, "Sent as it is." },
{ "model.*.top_p", SET_REAL, NULL, "0 1", NULL, "Sent as it is." },
{ "model.*.max_retries", SET_INT, NULL, "0 100", NULL,
  "How often a failed request is tried again." },
{ "model.*.inference_idle_timeout_secs", SET_INT, NULL, SECONDS, NULL,
  "How long its stream may stay silent." },
{ "model.*.reasoning_effort", SET_TEXT, NULL, NULL, NULL, "Its usual effort." },
{ "model.*.efforts", SET_LIST, NULL, NULL, NULL, "The efforts that it takes." },
{ "model.*.supports_reasoning_effort", SET_BOOL, NULL, NULL, NULL,
  "Whether it takes an effort at all." },
{ "model.*.supports_backend_search", SET_BOOL, NULL, NULL, NULL,
  "Whether its server can search the web." },
{ "model.*.auto_compact_threshold_percent", SET_INT, NULL, "0 100", NULL,
  "Replaces the one in [session]." },
{ "model.*.input_price", SET_REAL, NULL, PRICE, NULL,
  "US dollars for a million input tokens." },
{ "model.*.cache_read_price", SET_REAL, NULL, PRICE, NULL,
  "The same for cached input; input_price by default." },
{ "model.*.cache_write_price", SET_REAL, NULL, PRICE, NULL,
  "The same for input that is being cached; input_price by default." },
{ "model.*.output_price", SET_REAL, NULL, PRICE, NULL, "The same for output." },
{ "model.*.price_step_tokens", SET_INT, NULL, "0 1000000000", NULL,
  "The prompt size from which every price doubles; 0 for none." },
{ "model_providers", SET_TABLE, NULL, NULL, NULL,
  "Named sets of [model] keys that several models share." },

{ "endpoints.xai_api_base_url", SET_TEXT, "https://api.x.ai/v1", NULL,
  "GROK_XAI_API_BASE_URL", "Where xAI's API is." },
{ "endpoints.models_base_url", SET_TEXT, NULL, NULL, "GROK_MODELS_BASE_URL",
  "Your gateway, used in its place. It is sent the xAI key." },
{ "endpoints.allowed", SET_LIST, NULL, NULL, NULL,
  "If set, every model's base_url must lie under one of these URLs." },
{ "auth.auth_provider_command", SET_TEXT, NULL, NULL,
  "GROK_AUTH_PROVIDER_COMMAND",
  "A shell command that prints the key for xAI or your gateway." },
{ "auth.auth_provider_label", SET_TEXT, NULL, NULL, "GROK_AUTH_PROVIDER_LABEL",
  "What messages call that command." },
{ "auth.auth_token_ttl", SET_INT, NULL, "1 31536000", "GROK_AUTH_TOKEN_TTL",
  "Seconds for which its key lasts." },
{ "auth.disable_api_key_auth", SET_BOOL, "false", NULL, NULL,
  "Reach xAI or the gateway only with that command's key." },
{ "auth_provider.*.command", SET_TEXT, NULL, NULL, NULL,
  "Prints a key: shell text, or with args a program." },
{ "auth_provider.*.args", SET_LIST, NULL, NULL, NULL, "Its arguments." },
{ "auth_provider.*.cwd", SET_TEXT, NULL, NULL, NULL,
  "Where it runs; your home directory by default." },
{ "auth_provider.*.token_ttl_secs", SET_INT, NULL, "1 31536000", NULL,
  "Seconds for which its key lasts." },
{ "auth_provider.*.timeout_secs", SET_INT, NULL, SECONDS, NULL,
  "How long it may take; 30 by default." },
{ "network.allowed_hosts", SET_LIST, NULL, NULL, NULL,
  "Hosts that commands reach unasked, as with --allow-host." },
{ "network.ca_file", SET_TEXT, NULL, NULL, "SSL_CERT_FILE",
  "A file of certificate authorities to trust, relative to GROK_HOME." },
{ "network.proxy", SET_TEXT, NULL, NULL, NULL,
  "An upstream HTTP proxy, in place of HTTPS_PROXY." },
{ "network.no_proxy", SET_LIST, NULL, NULL, NULL,
  "Hosts reached without it, in place of NO_PROXY." },

{ "ui.permission_mode", SET_TEXT, NULL, MODES, NULL,
  "What runs without asking; ask by default." },
{ "ui.approval_mode", SET_TEXT, NULL, MODES, NULL,
  "The older name of permission_mode." },
{ "ui.yolo", SET_BOOL, NULL, NULL, NULL,
  "The oldest way to choose always-approve." },
{ "ui.disable_bypass_permissions_mode", SET_BOOL, "false", NULL, NULL,
  "Lock always-approve off." },
{ "ui.required_allow_rules_only", SET_BOOL, "false", NULL, NULL,
  "Ignore allow rules that are not the administrator's." },
{ "ui.remember_tool_approvals", SET_BOOL, "true", NULL,
  "GROK_REMEMBER_TOOL_APPROVALS", "Offer \"always allow\" at prompts." },
{ "ui.default_selected_permission", SET_TEXT, "allow_once",
  "allow_once always_allow reject allow_command_always "
  "always_allow_all_sessions",
  "GROK_DEFAULT_SELECTED_PERMISSION", "The answer that a prompt starts on." },
{ "ui.screen_mode", SET_TEXT, "fullscreen", "fullscreen minimal", NULL,
  "The whole terminal, or its own scrollback." },
{ "ui.simple_mode", SET_BOOL, "true", NULL, NULL,
  "Readline keys in the composer; false gives vim's." },
{ "ui.show_thinking_blocks", SET_BOOL, "true", NULL, NULL,
  "Show the model's thinking." },
{ "ui.vim_mode", SET_BOOL, "false", NULL, NULL, "Vim's keys for scrolling." },
{ "ui.mouse", SET_BOOL, "true", NULL, NULL, "Scroll with the wheel." },
{ "ui.multiline", SET_BOOL, "false", NULL, NULL, "Enter starts a new line." },
{ "ui.compact_mode", SET_BOOL, "false", NULL, NULL, "Use fewer blank lines." },
{ "ui.theme", SET_TEXT, "auto", NULL, NULL, "Colours: auto, dark or light." },
{ "ui.notify", SET_BOOL, "false", NULL, NULL,
  "Ring the bell when a turn ends or asks." },
{ "dashboard.enabled", SET_BOOL, "true", NULL, "GROK_AGENT_DASHBOARD",
  "Offer the roster of live sessions." },
{ "dashboard.pinned", SET_LIST, NULL, NULL, NULL,
  "Sessions that stay on the dashboard, each as top:ID." },

{ "permission.rules", SET_TABLES, NULL, NULL, NULL,
  "Rules as action, tool and pattern. Every layer's rules count." },
{ "permission.allow", SET_LIST, NULL, NULL, NULL,
  "Calls to allow, such as Bash(git *)." },
{ "permission.ask", SET_LIST, NULL, NULL, NULL, "Calls to ask about." },
{ "permission.deny", SET_LIST, NULL, NULL, NULL, "Calls to refuse." },
{ "grant", SET_TABLES, NULL, NULL, NULL,
  "Standing grants for a command, hook or server." },
{ "hooks", SET_TABLE, NULL, NULL, NULL,
  "Hooks by event. Every layer's hooks run." },
{ "auto_mode.enabled", SET_BOOL, "true", NULL, "GROK_AUTO_PERMISSION_MODE",
  "Offer the auto mode." },
{ "folder_trust.enabled", SET_BOOL, "true", NULL, "GROK_FOLDER_TRUST",
  "False trusts every project without asking." },
{ "folder_trust.forbid", SET_BOOL, "false", NULL, NULL,
  "Keep every project untrusted." },
{ "audit.syslog", SET_BOOL, "false", NULL, NULL,
  "Send the audit chain's head to syslog." },
{ "sandbox.profile", SET_TEXT, "project", NULL, "GROK_SANDBOX",
  "The profile; in requirements, the loosest one allowed." },
{ "sandbox.max_processes", SET_INT, "4096", "0 1000000", NULL,
  "Processes and threads that one command may have; 0 for any number." },
{ "sandbox.max_file_mb", SET_INT, "16384", "0 1000000000", NULL,
  "The largest file that a command may write, in MiB; 0 for any size." },
{ "sandbox.max_memory_mb", SET_INT, "0", "0 1000000000", NULL,
  "Memory that one command may use, in MiB; 0 derives it from the machine's." },
{ "sandbox.add_dirs", SET_LIST, NULL, NULL, NULL,
  "More paths that tools and commands may read, as with --add-dir." },
{ "shell_environment_policy.inherit", SET_TEXT, "all", "all core none", NULL,
  "Which variables commands start from." },
{ "shell_environment_policy.ignore_default_excludes", SET_BOOL, "false", NULL,
  NULL, "Pass variables that look like secrets too." },
{ "shell_environment_policy.exclude", SET_LIST, NULL, NULL, NULL,
  "Globs of variables to withhold." },
{ "shell_environment_policy.include_only", SET_LIST, NULL, NULL, NULL,
  "If set, globs of the only variables to pass." },
{ "shell_environment_policy.pass", SET_LIST, NULL, NULL, NULL,
  "Globs of more variables to pass; a secret one needs its exact name." },
{ "shell_environment_policy.set", SET_MAP, NULL, NULL, NULL,
  "Variables to set." },

{ "session.auto_compact_threshold_percent", SET_INT, "85", "0 100",
  "GROK_AUTO_COMPACT_THRESHOLD_PERCENT",
  "Compact at this share of the window; 0 for never." },
{ "session.compact_before_price_step", SET_BOOL, "true", NULL, NULL,
  "Also compact at 90% of the size where a model's price doubles." },
{ "memory.enabled", SET_BOOL, "false", NULL, "GROK_MEMORY",
  "Keep notes across sessions." },
{ "toolset.bash.timeout_secs", SET_INT, "120", SECONDS, NULL,
  "How long a command may run unless the call says." },
{ "toolset.bash.output_byte_limit", SET_INT, "20000", BYTES, NULL,
  "How much of a command's output the model sees." },
{ "toolset.web_fetch.allowed_domains", SET_LIST, NULL, NULL, NULL,
  "Hosts that web_fetch may reach." },
{ "toolset.web_fetch.allow_local", SET_BOOL, "false", NULL, NULL,
  "Let web_fetch reach private and loopback addresses." },
{ "toolset.web_search.allowed_domains", SET_LIST, NULL, NULL, NULL,
  "Search only these domains." },
{ "toolset.web_search.excluded_domains", SET_LIST, NULL, NULL, NULL,
  "Never search these domains." },
{ "tools.respect_gitignore", SET_BOOL, "false", NULL, "GROK_RESPECT_GITIGNORE",
  "Keep the file tools away from files that git ignores." },
{ "features.web_fetch", SET_BOOL, "true", NULL, "GROK_WEB_FETCH",
  "Offer the web_fetch tool." },
{ "features.write_file", SET_BOOL, "true", NULL, NULL,
  "Offer the write tool." },
{ "features.ask_user_question", SET_BOOL, "true", NULL, NULL,
  "Offer the tool that asks you questions." },
{ "disable_web_search", SET_BOOL, "false", NULL, NULL,
  "Withhold web search and web fetch." },
{ "features.lsp_tools", SET_BOOL, "true", NULL, "GROK_LSP_TOOLS",
  "Offer the lsp tool if there is a language server." },

{ "subagents.enabled", SET_BOOL, "true", NULL, "GROK_SUBAGENTS",
  "Offer subagents." },
{ "subagents.max_concurrent", SET_INT, "32", "1 256", NULL,
  "How many run at once." },
{ "subagents.roles", SET_TABLE, NULL, NULL, NULL, "Roles by name." },
{ "subagents.personas", SET_TABLE, NULL, NULL, NULL, "Personas by name." },
{ "subagents.toggle.*", SET_BOOL, NULL, NULL, NULL,
  "False withholds this type of subagent." },
{ "subagents.models", SET_MAP, NULL, NULL, NULL, "The model for each type." },
{ "workflows.enabled", SET_BOOL, "true", NULL, "GROK_WORKFLOWS",
  "Let subagents run in the background." },
{ "skills.paths", SET_LIST, NULL, NULL, NULL, "More directories of skills." },
{ "skills.ignore", SET_LIST, NULL, NULL, NULL, "Directories to skip." },
{ "skills.disabled", SET_LIST, NULL, NULL, NULL, "Skills to turn off." },
{ "plugins.paths", SET_LIST, NULL, NULL, NULL, "More plugin directories." },
{ "plugins.enabled", SET_LIST, NULL, NULL, NULL, "Plugins to turn on." },
{ "plugins.disabled", SET_LIST, NULL, NULL, NULL, "Plugins to turn off." },
{ "marketplace.sources", SET_TABLES, NULL, NULL, NULL,
  "Marketplaces, each with a name and git or path." },
{ "marketplace.require_sha", SET_BOOL, "false", NULL, NULL,
  "Install only plugins that their marketplace pins to a commit." },
{ "marketplace.allowed", SET_LIST, NULL, NULL, NULL,
  "If set, globs of the only git URLs and paths to install from." },
{ "mcp_servers", SET_TABLE, NULL, NULL, NULL, "MCP servers by name." },
{ "disabled_mcp_servers", SET_LIST, NULL, NULL, NULL,
  "MCP servers to turn off." },
{ "disabled_mcp_tools.*", SET_LIST, NULL, NULL, NULL,
  "Tools of this server to deny." },
{ "mcp.max_output_bytes", SET_INT, "20000", BYTES, "GROK_MAX_MCP_OUTPUT_BYTES",
  "How much of a server's result the model sees." },
{ "mcp.allowed_servers", SET_TABLES, NULL, NULL, NULL,
  "If set, the only servers that start, by serverName, serverUrl or command." },
{ "mcp.denied_servers", SET_TABLES, NULL, NULL, NULL,
  "Servers that never start, in the same form." },
COMPAT("claude", "Claude Code", "CLAUDE"),
COMPAT("cursor", "Cursor", "CURSOR"),
{ "claude_compat.imported", SET_BOOL, "false", NULL, NULL,
  "Claude Code's hooks and .mcp.json were imported: skip the originals." },
{},
};
/* clang-format on */

const char settings_unused[] =
    "agent animation announcements campaigns cli compaction consent "
    "default_auto_mode desktop diagnostics doom_loop_recovery fail_closed "
    "feedback goal grok_com_config harness hints hub managed_mcps "
    "path_not_found_hints paths privacy prompt relay repo_changes_dedup "
    "scrollback storage telemetry terminal tips version_overrides voice "
    "worktree worktree_pool auth.force_login_team_uuid auth.grok_ws_* "
    "auth.oauth2 auth.oidc auth.preferred_method auth.token_header "
    "auto_mode.classifier_model auto_mode.classify_timeout_ms "
    "auto_mode.prompt_type auto_mode.reasoning_effort compat.claude.sessions "
    "compat.codex compat.cursor.sessions dashboard.grouping "
    "dashboard.reorder endpoints.alpha_test_key "
    "endpoints.cli_chat_proxy_base_url endpoints.deployment_key "
    "endpoints.feedback_base_url endpoints.gcs_service_account_key "
    "endpoints.grok_internal_* endpoints.managed_config_url "
    "endpoints.management_api_key endpoints.models_list_url endpoints.otel_* "
    "endpoints.trace_* features.auto_wake features.backend_tools "
    "features.campaigns features.cancel_rewind features.codebase_indexing "
    "features.compaction_* features.feedback features.image_* "
    "features.managed_config features.mcp_* features.non_git_warning "
    "features.remote_fetch features.session_* "
    "features.subagent_worktree_snapshot features.support_permission "
    "features.telemetry features.title_refresh features.turn_summary "
    "features.two_pass_compaction features.video_gen features.voice_mode "
    "marketplace.default_skills_installs_purged "
    "marketplace.official_marketplace_auto_installed memory.dream "
    "memory.embedding memory.gc memory.index memory.initial_injection "
    "memory.search memory.session memory.watcher model.*.agent_type "
    "model.*.api_base_url model.*.compaction_at_tokens "
    "model.*.compactions_remaining model.*.model_family "
    "model.*.reasoning_efforts model.*.show_model_fingerprint "
    "model.*.stream_tool_calls model.*.supported_in_api "
    "model.*.system_prompt_label model.*.use_concise models.agent_type "
    "models.image_description models.prompt_suggestion models.session_summary "
    "models.stream_tool_calls sandbox.auto_allow_bash session.load_envrc "
    "skills.bundled_skill_dirs skills.server_skill_dirs "
    "subagents.limit_behavior subagents.max_depth "
    "subagents.workflow_max_concurrent tools.disable_zdr_incompatible_tools "
    "tools.media_gen tools.zdr_video_output_s3 toolset.ask_user_question "
    "toolset.bash.allow_background_operator "
    "toolset.bash.auto_background_on_timeout "
    "toolset.bash.foreground_block_budget_ms toolset.bash.login_shell_capture "
    "toolset.bash.max_timeout_secs toolset.file_toolset toolset.hashline "
    "toolset.web_fetch.proxy_endpoint ui.auto_dark_theme ui.auto_light_theme "
    "ui.cancel_subagents_on_turn_cancel ui.collapsed_edit_blocks "
    "ui.combine_queued_prompts ui.confirm_before_rewind ui.contextual_hints "
    "ui.cursor_blink ui.display_refresh ui.double_click_action "
    "ui.follow_up_behavior ui.fork_secondary_model ui.group_tool_verbs "
    "ui.hunk_tracker_mode ui.invert_scroll ui.keep_text_selection "
    "ui.max_thoughts_width ui.mouse_reporting_toggle ui.notifications "
    "ui.page_flip_on_send ui.prompt_suggestions ui.render_mermaid "
    "ui.scroll_lines ui.scroll_mode ui.scroll_speed "
    "ui.selection_highlight_duration_ms ui.show_timeline ui.show_timestamps "
    "ui.status_line ui.ui_theme ui.voice_*";
