-- The main rules as a site would write them for job_submit/lua: one pod, the common spellings,
-- and gpupod's messages. bench_submit.py checks that both make the same of each job it times.
local pod = {name = "gpupod", partition = "gpu", nodes = "pod[1-18]", type = "a100", gpus = 8, cpus = 256}

local function given(value, unset)
	return value ~= unset and value or nil
end

local function gpus_in(tres)
	local count, gpu_type
	for item in (tres or ""):gmatch("[^,]+") do
		local rest = item:match("^gres[:/]gpu$") and "" or item:match("^gres[:/]gpu[:=](.*)")
		if rest then
			local name, number = rest:match("^(.-)[:=](%d+)$")
			count = tonumber(number or rest) or 1
			gpu_type = name or (rest ~= "" and not tonumber(rest) and rest or nil)
		end
	end
	return count, gpu_type
end

local function implies_pod(features)
	local implied, operator = false, "&"
	for feature, following in (features or ""):gmatch("([^&,|]+)([&,|]?)") do
		if operator == "|" then
			implied = implied and feature == pod.name
		else
			implied = implied or feature == pod.name
		end
		operator = following
	end
	return implied
end

local function in_partition(partitions)
	for partition in partitions:gmatch("[^,]+") do
		if partition == pod.partition then return true end
	end
end

local function read(job)
	local per_node, node_type = gpus_in(job.tres_per_node)
	local per_job, job_type = gpus_in(job.tres_per_job)
	local per_task, task_type = gpus_in(job.tres_per_task)
	local tasks = given(job.num_tasks, slurm.NO_VAL)
	local tasks_per_node = given(job.ntasks_per_node, slurm.NO_VAL16)
	local total = per_task and tasks and per_task * tasks or per_job
	local nodes = math.max(
		given(job.min_nodes, slurm.NO_VAL) or 1,
		math.ceil((total or 0) / (per_node or pod.gpus)),
		math.ceil((given(job.min_cpus, slurm.NO_VAL) or 1) / pod.cpus),
		tasks and tasks_per_node and math.ceil(tasks / tasks_per_node) or 1)
	local most = given(job.max_nodes, slurm.NO_VAL)
	return {
		per_node = per_node, total = total, type = node_type or job_type or task_type,
		nodes = nodes, most = most,
		multi = nodes > 1 or (most or 1) > 1 or job.het_job_offset ~= slurm.NO_VAL,
		whole = per_node == pod.gpus or (not per_node and total == nodes * pod.gpus),
	}
end

local function asked(request)
	return string.format("gpupod: This job asks for %d %sGPUs %s on %d nodes.", request.per_node or request.total,
		request.type and request.type .. " " or "", request.per_node and "per node" or "in all", request.nodes)
end

local function whole_gres(request)
	return string.format("gpu:%s%d", request.type and pod.type .. ":" or "", pod.gpus)
end

local function advice(request, nodes)
	return string.format("use: -p %s -C %s -N%d --gres=%s", pod.partition, pod.name, nodes or request.nodes, whole_gres(request))
end

local function refuse(text)
	slurm.log_user("%s", text)
	return slurm.ESLURM_INVALID_GRES or slurm.ERROR
end

function slurm_job_submit(job)
	local request, features, partition, notes = read(job), job.features, job.partition, {}
	local bound = implies_pod(features)
	local can_land = (request.per_node or request.total) and (request.type or pod.type) == pod.type and
		(request.per_node or 0) <= pod.gpus and (not partition or in_partition(partition))

	if not can_land then
		return bound and refuse("gpupod: The pod cannot give this job its GPUs.") or slurm.SUCCESS
	elseif not request.multi then
		if not request.most and (request.total or given(job.num_tasks, slurm.NO_VAL) or 1) > 1 then job.max_nodes = 1 end
	elseif request.whole then
		if not features and not job.reservation and not job.req_nodes then
			job.features, bound = pod.name, true
			notes[1] = string.format(
				"gpupod: This job takes whole nodes, so it was sent to pod %s, as with -C %s.", pod.name, pod.name)
		end
		if not request.per_node then
			job.min_nodes, job.max_nodes = request.nodes, request.nodes
			job.tres_per_node = "gres:" .. whole_gres(request)
		end
	elseif bound then
		return refuse(string.format(
			"%s A multi-node job in pod %s must ask for all %d GPUs of each node (rule R5).\n" ..
			"gpupod: The same GPUs fill fewer nodes. For those, %s\n" ..
			"gpupod: First check that the job scales to all %d GPUs of one node.\n" ..
			"gpupod: In place of its node, task and GPU options, %s",
			asked(request), pod.name, pod.gpus, advice(request, math.floor(request.per_node * request.nodes / pod.gpus)), pod.gpus, advice(request)))
	else
		local excluded = job.exc_nodes
		job.exc_nodes = excluded and excluded .. "," .. pod.nodes or pod.nodes
		notes[1] = string.format(
			"%s That could leave part of a node unused, so it is kept off pod %s.\n" ..
			"gpupod: For whole nodes of the pod, %s", asked(request), pod.name, advice(request))
	end

	if bound and not partition then job.partition = pod.partition end
	if bound and request.whole and job.shared == slurm.NO_VAL16 then
		job.shared = 0
		notes[#notes + 1] = "gpupod: This job has all GPUs of its nodes, so it gets all their CPUs too " ..
			"(exclusive). That can change what it is billed."
	end
	if #notes > 0 then
		local text = table.concat(notes, "\n")
		slurm.log_user("%s", text)
		job.environment.GPUPOD_SUBMIT_NOTE = text
	end
	return slurm.SUCCESS
end

function slurm_job_modify()
	return slurm.SUCCESS
end
